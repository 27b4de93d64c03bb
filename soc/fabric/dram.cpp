#include "soc/fabric/dram.hpp"

#include <cstring>
#include <vector>

#include "soc/fabric/dram_channel.hpp"
#include "soc/support/picoseconds.hpp"

namespace etsim::soc {

class MemoryShire : public sc_core::sc_module {
 public:
  MemoryShire(const sc_core::sc_module_name& name, const Config::Dram& config)
      : sc_module(name), channels_(2, DramChannel(config)) {}

  DramChannel& channel_of(uint64_t address) { return channels_[dram_channel_of(address) % 2]; }

 private:
  std::vector<DramChannel> channels_;
};

Dram::Dram(const sc_core::sc_module_name& name, const Config& config)
    : sc_module(name),
      bytes_(kDramBase + kDramBytes - kUserDramBase),
      shires_("memory_shire", kMemoryShires,
              [&](const char* shire, size_t /*number*/) { return new MemoryShire(shire, config.dram); }) {
  // Small kernels stay below this, and would only pay for the zeroing.
  constexpr uint64_t kFirstLargeAllocation = uint64_t{32} << 20;
  bytes_.prefer_huge_pages(kFirstLargeAllocation);
  socket.register_b_transport(this, &Dram::transport);
  socket.register_get_direct_mem_ptr(this, &Dram::grant_direct_access);
}

Dram::~Dram() = default;

void Dram::map(uint64_t end) {
  bytes_.grow((end - kUserDramBase + kHugePageBytes - 1) / kHugePageBytes * kHugePageBytes);
}

void Dram::transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  const uint64_t offset = payload.get_address() - kUserDramBase;
  if (offset >= bytes_.size() || payload.get_data_length() > bytes_.size() - offset) {
    return payload.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
  }
  // The chip's L3 works on these very bytes, and then there is nothing to move.
  auto* bytes = reinterpret_cast<unsigned char*>(bytes_.data() + offset);
  if (unsigned char* data = payload.get_data_ptr(); data != bytes) {
    std::memmove(payload.is_write() ? bytes : data, payload.is_write() ? data : bytes,
                 payload.get_data_length());
  }
  const uint64_t now = to_picoseconds(sc_core::sc_time_stamp());
  const auto [done, row_was_open] =
      shires_[memory_shire_of(payload.get_address())]
          .channel_of(payload.get_address())
          .access(payload.get_address(), payload.is_write(), now + to_picoseconds(delay));
  delay = from_picoseconds(done - now);
  if (auto* row = payload.get_extension<RowHit>()) row->hit = row_was_open;
  payload.set_response_status(tlm::TLM_OK_RESPONSE);
}

bool Dram::grant_direct_access(tlm::tlm_generic_payload& /*payload*/, tlm::tlm_dmi& dmi) {
  dmi.allow_read_write();
  dmi.set_dmi_ptr(reinterpret_cast<unsigned char*>(bytes_.data()));
  dmi.set_start_address(kUserDramBase);
  dmi.set_end_address(kUserDramBase + bytes_.size() - 1);
  return bytes_.size() != 0;
}

}  // namespace etsim::soc
