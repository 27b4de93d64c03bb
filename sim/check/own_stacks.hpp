// Stacks that a kernel sets up itself. Nothing declares their size, so one ends where the next begins.
#pragma once

#include <span>

#include "sim/check/memory_layout.hpp"

namespace etsim::sim::check {

// Follows one hart's stack pointer while that is away from the firmware's stack.
class OwnStack {
 public:
  void issued(const isa::HartState& hart, const isa::Instruction& in, uint64_t pc, uint32_t cycle);
  void stored(uint64_t address) { is_used_ |= address >= lowest_ && address < top_; }

  friend void find_overflows(std::vector<OwnStack> stacks, const MemoryLayout& layout, HazardList& hazards);

 private:
  uint64_t top_ = 0;  // canonical, as the next
  uint64_t lowest_ = 0;
  soc::Site deepest_{};
  uint32_t cycle_ = 0;
  bool is_used_ = false;
};

void find_overflows(std::vector<OwnStack> stacks, const MemoryLayout& layout, HazardList& hazards);

}  // namespace etsim::sim::check
