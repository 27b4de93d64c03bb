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

// One of a shire's registers that kernels may touch, or have the firmware touch.
struct ShireRegister {
  enum Kind : uint8_t { credit, barrier, code_prefetch, bank_drain, bank_command, bank_counter };

  static constexpr unsigned kOwnShire = 0xff;
  static constexpr unsigned kAllBanks = 15;
  // What a bank's register reads in bits 31:24, and what makes it drain.
  static constexpr uint64_t kBankIsIdle = 4 << 24;
  static constexpr bool asks_to_drain(uint64_t value) { return (value & 0xf01) == 0xa01; }

  unsigned shire;
  Kind kind;
  unsigned number;  // of the barrier or the bank, or 2 * thread + counter for credits

  uint64_t address() const;
};

std::optional<ShireRegister> find_register(uint64_t address, unsigned own_shire);

// Why an access cannot be made.
struct Refusal {
  std::string message;
  uint64_t address = 0;
  unsigned cause = 0;  // of the card's trap; 0 if only etsim cannot make it
};

class AddressSpace {
 public:
  explicit AddressSpace(uint64_t scratchpad_bytes);

  // `bytes` stands for kUserDramBase. Of the pages behind the first `near_size` bytes, only so many may be
  // written.
  void attach_dram(std::byte* bytes, uint64_t size, uint64_t near_size = ~uint64_t{0}) {
    dram_ = bytes;
    dram_bytes_ = size;
    near_end_ = kUserDramBase + std::min(size, near_size);
  }
  bool strayed() const { return strayed_; }
  bool has_strayed_too_far() const {
    return far_pages_ > std::max(far_pages_before_, kDramSlack / kPageBytes);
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
    if (address < near_end_) {
      trail_.use(line_of(address), found.at(0));
    } else if (!strayed()) {
      strayed_ = true;
    }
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
    const bool is_far = address >= near_end_;
    const bool is_followed = changes_ != nullptr && address >= kStackTop;
    if (!is_far && !is_followed) return use(used);
    Line after = used;
    use(after);
    if (after.bytes == used.bytes) return;
    if (is_followed) originals_[l3_home(address)].try_emplace(line_of(address), used.bytes);
    if (is_far) use_far_page(address);
    used = after;
  }

  // Between these two it keeps the launch's changes and its trail, if the launch asks for them.
  void begin_launch(const Launch& launch);
  void end_launch();
  TrailKeeper& trail() const { return trail_; }

  // Why the card would trap on this access, whose touched bytes are `bytes`; nothing if it would not.
  std::optional<Refusal> refusal(const isa::Instruction& in, uint64_t address, uint32_t bytes,
                                 unsigned own_shire) const;
  std::string why_not_memory(uint64_t address) const;

 private:
  void use_far_page(uint64_t address) const;

  std::byte* dram_ = nullptr;
  uint64_t dram_bytes_ = 0;
  uint64_t near_end_ = kUserDramBase;
  ZeroPages is_far_page_used_{kDramBytes / kPageBytes};
  mutable std::atomic<uint64_t> far_pages_ = 0;
  uint64_t far_pages_before_ = 0;  // this launch
  mutable std::atomic<bool> strayed_ = false;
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
