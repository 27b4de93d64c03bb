#include "sim/check/own_stacks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "soc/arch/address_space.hpp"
#include "soc/arch/kernel_abi.hpp"

namespace etsim::sim::check {

void OwnStack::issued(const isa::HartState& hart, const isa::Instruction& in, uint64_t pc, uint32_t cycle) {
  constexpr uint64_t kLargestStack = 1 << 20;
  const uint64_t pointer = soc::canonical(hart.x[soc::kSp], shire_of(hart.id));
  const bool accesses = in.rs1 == soc::kSp && (in.unit == isa::Unit::load || in.unit == isa::Unit::store);
  if (top_ == 0) {
    // Until it calls or uses the stack, it is still working the address out.
    const bool jumps = in.unit == isa::Unit::branch && in.has(isa::kUsesIntegerPort);
    if (!jumps && !accesses) return;
    top_ = pointer + (accesses ? std::max(in.immediate + in.span_bytes, 0) : 0);
    lowest_ = top_;
  }
  if (pointer >= lowest_ || top_ - pointer > kLargestStack) return;
  lowest_ = pointer;
  deepest_ = {pc, hart.id};
  cycle_ = cycle;
}

void find_overflows(std::vector<OwnStack> stacks, const MemoryLayout& layout, HazardList& hazards) {
  std::erase_if(stacks, [](const OwnStack& stack) { return !stack.is_used_; });
  std::ranges::stable_sort(stacks, {}, &OwnStack::top_);
  for (size_t i = 0; i < stacks.size(); ++i) {
    const OwnStack& stack = stacks[i];
    const bool meets_another = i > 0 && stack.lowest_ < stacks[i - 1].top_;
    const uint64_t bottom = meets_another ? stacks[i - 1].top_ : layout.start_of_object(stack.top_ - 1);
    if (stack.lowest_ >= bottom || hazards.merge(Kind::stack_overflow, stack.deepest_)) continue;
    hazards.add({.kind = Kind::stack_overflow,
                 .site = stack.deepest_,
                 .address = stack.lowest_,
                 .what = fmt::format(
                     "takes the stack that the kernel set up to {} bytes; it has {}, and {} lies below",
                     stack.top_ - stack.lowest_, stack.top_ - bottom,
                     meets_another ? fmt::format("hart {}'s", stacks[i - 1].deepest_.hart) : "other memory"),
                 .missing = "more room for each hart in the start-up code, or smaller frames",
                 .cycle = stack.cycle_});
  }
}

}  // namespace etsim::sim::check
