// Memory as one shire sees it in an untimed launch.
//
// A shire's stores stay its own until it flushes them or the kernel ends, as they do in the card's L2.
// Kernels in which every shire rewrites the same tensor in place depend on that. It also means that DRAM does
// not change while the shires run side by side. A credit from one shire to another publishes every shire's.
// Its scratchpad and its harts' stacks are changed in place, so other shires use those only between rounds.
#pragma once

#include <array>
#include <bitset>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <vector>

#include "soc/arch/address_space.hpp"

namespace etsim::soc::untimed {

class ShireView {
 public:
  struct Lookup {
    uint64_t address;
    const Line* line;
  };

  static constexpr unsigned kLogLookups = 11;
  static constexpr uint32_t kScatter = 0x9e37'79b1;

  ShireView(const AddressSpace& memory, unsigned shire) : memory_(memory), shire_(shire) { forget_lookups(); }

  // The quick way to a line that was used lately; null otherwise.
  const Line* recent(uint64_t address) const {
    const Lookup& lookup = lookups_[slot_of(address)];
    return lookup.address == line_of(address) ? lookup.line : nullptr;
  }

  const Lookup* lookups() const { return lookups_.data(); }  // for code that does the same

  // The address must be memory. A foreign one may be used only while no other shire runs.
  const Line& read(uint64_t address);
  Line& write(uint64_t address, uint64_t bytes);
  bool holds(uint64_t address) const { return by_address_.contains(line_of(address)); }
  // False only if it holds no line from the first to the last.
  bool may_hold(uint64_t first, uint64_t last) const {
    return first <= highest_held_ && last >= lowest_held_;
  }
  bool is_own_stack(uint64_t address) const { return stack_line(address) < kStackLines; }
  bool is_foreign(uint64_t address) const {
    if (in_scratchpad(address)) return scratchpad_shire(canonical(address, shire_)) != shire_;
    return in_stacks(address) && !is_own_stack(address);
  }

  // These change DRAM, so no other shire may be running.
  void publish(uint64_t address);
  void publish_all();
  template <class Use>
  void use_shared(uint64_t address, Use use) {
    publish(address);
    if (!in_scratchpad(address)) traffic_.push_back(line_of(address) | 1);
    memory_.use_line(canonical(line_of(address), shire_), use);
  }

  bool overflows(uint64_t capacity_bytes) const {
    return private_lines_.size() * kLineBytes > capacity_bytes;
  }

  // Lines that the L3 would have seen, with bit 0 set for a write.
  std::vector<uint64_t>& traffic() { return traffic_; }

 private:
  struct PrivateLine {
    Line data;
    uint64_t written;
  };
  static constexpr uint64_t kStackLines = kHartsPerShire * kStackBytes / kLineBytes;

  static bool in_stacks(uint64_t address) {
    return kStackTop - 1 - address < kShires * kStackLines * kLineBytes;
  }
  uint64_t stack_line(uint64_t address) const {
    return (kStackTop - 1 - address) / kLineBytes - shire_ * kStackLines;
  }
  static unsigned slot_of(uint64_t address) {
    return static_cast<uint32_t>(address / kLineBytes) * kScatter >> (32 - kLogLookups);
  }
  void write_back(uint64_t key, const PrivateLine& line);
  void forget_lookups() { lookups_.fill({kNoLine, nullptr}); }

  const AddressSpace& memory_;
  unsigned shire_;
  std::array<Lookup, 1U << kLogLookups> lookups_{};
  boost::unordered_flat_map<uint64_t, PrivateLine*> by_address_;
  std::deque<PrivateLine> private_lines_;
  uint64_t lowest_held_ = kNoLine;
  uint64_t highest_held_ = 0;
  std::bitset<kStackLines> written_stack_;
  std::vector<uint64_t> traffic_;
};

}  // namespace etsim::soc::untimed
