#include "soc/fabric/dram.hpp"

#include <vector>

#include "soc/fabric/dram_channel.hpp"
#include "soc/fabric/payload.hpp"
#include "soc/support/picoseconds.hpp"

namespace etsim::soc {

class MemoryShire : public sc_core::sc_module {
 public:
  MemoryShire(const sc_core::sc_module_name& name, const Config::Dram& config, unsigned number)
      : sc_module(name), config_(config), number_(number) {
    reset();
  }

  // The channels' refreshes are spread evenly over the interval.
  void reset() {
    channels_.clear();
    for (const uint64_t channel : {2 * number_, 2 * number_ + 1})
      channels_.emplace_back(config_, channel * config_.refresh_interval_ps / kMemoryShires / 2);
  }

  DramChannel& channel_of(uint64_t address) { return channels_[dram_channel_of(address) % 2]; }

 private:
  Config::Dram config_;
  unsigned number_;
  std::vector<DramChannel> channels_;
};

Dram::Dram(const sc_core::sc_module_name& name, const Config& config)
    : sc_module(name),
      bytes_(kDramBase + kDramBytes - kUserDramBase),
      shires_("memory_shire", kMemoryShires,
              [&](const char* shire, size_t number) { return new MemoryShire(shire, config.dram, number); }) {
  socket.register_b_transport(this, &Dram::transport);
  socket.register_transport_dbg(this, &Dram::debug_transport);
  socket.register_get_direct_mem_ptr(this, &Dram::grant_direct_access);
}

Dram::~Dram() = default;

void Dram::map(uint64_t end) {
  // Small kernels stay below this, and would only pay for the zeroing.
  constexpr uint64_t kFirstLargeAllocation = uint64_t{32} << 20;
  const uint64_t size = (end - kUserDramBase + kHugePageBytes - 1) / kHugePageBytes * kHugePageBytes;
  bytes_.grow(size);
  bytes_.prefer_huge_pages(kFirstLargeAllocation, size);
}

void Dram::transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  if (!serve_payload(payload, bytes())) return;
  payload.set_dmi_allowed(true);
  if (const auto* launch = payload.get_extension<LaunchStart>();
      launch != nullptr && launch->number != launch_.number) {
    launch_ = *launch;
    for (MemoryShire& shire : shires_) shire.reset();
  }
  const uint64_t now = to_picoseconds(sc_core::sc_time_stamp()) - launch_.picoseconds;
  const uint64_t arrival = now + to_picoseconds(delay);
  uint64_t end = arrival;
  for (uint64_t line = payload.get_address() / kLineBytes * kLineBytes;
       line < payload.get_address() + width_of(payload); line += kLineBytes) {
    const auto [done, row_was_open] =
        shires_[memory_shire_of(line)].channel_of(line).access(line, payload.is_write(), arrival);
    end = std::max(end, done);
    if (auto* row = payload.get_extension<RowHit>()) row->hit = row_was_open;
  }
  delay = from_picoseconds(end - now);
}

unsigned Dram::debug_transport(tlm::tlm_generic_payload& payload) {
  return serve_debug_payload(payload, bytes());
}

bool Dram::grant_direct_access(tlm::tlm_generic_payload& /*payload*/, tlm::tlm_dmi& dmi) {
  dmi.allow_read_write();
  dmi.set_dmi_ptr(reinterpret_cast<unsigned char*>(bytes_.data()));
  dmi.set_start_address(kUserDramBase);
  dmi.set_end_address(kUserDramBase + bytes_.size() - 1);
  return bytes_.size() != 0;
}

}  // namespace etsim::soc
