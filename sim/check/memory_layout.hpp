// What lies where during one launch.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/launch/launch_watcher.hpp"
#include "sim/check/hazard.hpp"

namespace etsim::sim::check {

struct Region {
  enum Type : uint8_t { unallocated, stacks, scratchpads, traces, kernel, arguments, tensor, allocation };

  soc::AddressRange range;
  Type type = unallocated;
  bool has_contents = false;  // before the launch
  std::string_view name = {};
  bool in_place = false;
};

// An address as a person would name it.
struct Place {
  std::string name;
  int64_t offset = 0;
};

class MemoryLayout {
 public:
  explicit MemoryLayout(const runtime::WatchedLaunch& launch);

  // Every address has one. Those that are allocated start on a line.
  Region region_of(uint64_t address) const;
  bool is_launched(unsigned hart) const;
  // A bit for each byte that held something when the launch began, earlier launches' scratchpad writes aside.
  uint64_t initialised_bytes(uint64_t line) const;
  Place place_of(uint64_t address) const;
  bool is_code(uint64_t address) const;
  uint64_t start_of_object(uint64_t address) const;  // the symbol, the tensor or the block
  // One of a line or more that starts inside the range, with its offset there.
  std::optional<Place> symbol_starting_in(soc::AddressRange range) const;
  isa::Instruction instruction_at(uint64_t pc) const;  // which must not be a compressed one

  const soc::Stacks& stacks() const { return launch_.stacks; }
  bool in_stacks(uint64_t address) const { return stack_range_.contains(address); }
  unsigned stack_owner(uint64_t address) const;

 private:
  // The last allocated region that starts at an address or below it, and the first above.
  struct Neighbours {
    std::optional<Region> below;
    std::optional<Region> above;
  };

  const runtime::ElfFile::Symbol* symbol_before(uint64_t address) const;
  Neighbours known_neighbours(uint64_t address) const;
  Neighbours neighbours(uint64_t address) const;

  // A graph may have 100,000 tensors, so they are looked up where they are, and never copied for a launch.
  const runtime::WatchedLaunch& launch_;
  soc::AddressRange stack_range_;
  std::vector<Region> fixed_;                      // those that every launch has, in order
  std::vector<runtime::ElfFile::Symbol> symbols_;  // at their places on the card, as the next
  std::vector<soc::AddressRange> code_;
};

}  // namespace etsim::sim::check
