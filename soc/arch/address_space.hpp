// The bytes behind physical addresses, and which addresses a kernel may use.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "soc/arch/line.hpp"
#include "soc/arch/trail_keeper.hpp"
#include "soc/isa/instruction.hpp"
#include "soc/launch.hpp"
#include "soc/memory_map.hpp"
#include "soc/zero_pages.hpp"

namespace etsim::soc {

// One of a shire's registers that kernels may touch.
struct ShireRegister {
  unsigned shire;
  bool is_barrier;
  unsigned number;  // of the barrier, or 2 * thread + counter for credits
};

std::optional<ShireRegister> find_register(uint64_t address, unsigned own_shire);

class AddressSpace {
 public:
  explicit AddressSpace(uint64_t scratchpad_bytes);

  // `bytes` stands for kUserDramBase.
  void attach_dram(std::byte* bytes, uint64_t size) {
    dram_ = bytes;
    dram_bytes_ = size;
  }

  bool in_dram(uint64_t address) const { return address - kUserDramBase < dram_bytes_; }
  // Then so are the bytes that any one access reaches from there.
  bool well_inside_dram(uint64_t address) const { return address - kUserDramBase < dram_bytes_ - kLineBytes; }
  bool is_memory(uint64_t address, unsigned own_shire) const {
    if (!in_scratchpad(address)) return in_dram(address);
    const uint64_t canonical = canonical_scratchpad(address, own_shire);
    return scratchpad_shire(canonical) <= kMasterShire && scratchpad_offset(canonical) < scratchpad_bytes_;
  }

  // For an address in DRAM, or a canonical one in a scratchpad.
  Line& line(uint64_t address) const {
    Line& found = line_unnoted(address);
    trail_.use(line_of(address), found.at(0));
    return found;
  }

  // For those who do not use its bytes on the kernel's behalf.
  Line& line_unnoted(uint64_t address) const {
    const uint64_t in_scratchpads =
        scratchpad_shire(address) * scratchpad_stride_ + scratchpad_offset(address);
    std::byte* byte = in_scratchpad(address) ? scratchpads_.data() + line_of(in_scratchpads)
                                             : dram_ + line_of(address - kUserDramBase);
    return *reinterpret_cast<Line*>(byte);
  }

  // For whatever may write to DRAM. Only one thread at a time may use the lines of one home.
  template <class Use>
  void use_line(uint64_t address, Use use) const {
    Line& used = line(address);
    if (changes_ == nullptr || !in_dram(address) || address < kStackTop) return use(used);
    const Line before = used;
    use(used);
    if (used.bytes != before.bytes) originals_[l3_home(address)].try_emplace(line_of(address), before.bytes);
  }

  // Between these two it keeps the launch's changes and its trail, if the launch asks for them.
  void begin_launch(const Launch& launch);
  void end_launch();
  TrailKeeper& trail() const { return trail_; }

  // Why the card would trap on this access, whose touched bytes are `bytes`; nothing if it would not.
  std::optional<std::string> refusal(const isa::Instruction& in, uint64_t address, uint32_t bytes,
                                     unsigned own_shire) const;
  std::string why_not_memory(uint64_t address) const;

 private:
  std::byte* dram_ = nullptr;
  uint64_t dram_bytes_ = 0;
  uint64_t scratchpad_bytes_;
  uint64_t scratchpad_stride_;  // whole pages
  ZeroPages scratchpads_;
  mutable TrailKeeper trail_;
  Changes* changes_ = nullptr;
  mutable std::array<boost::unordered_flat_map<uint64_t, decltype(Line::bytes)>, kShires> originals_;
};

constexpr uint64_t canonical(uint64_t address, unsigned own_shire) {
  return in_scratchpad(address) ? canonical_scratchpad(address, own_shire) : address;
}

}  // namespace etsim::soc
