// Running a kernel's work with its stack in the L2 scratchpad.
//
// The stack that the firmware gives a hart lies in DRAM, and streaming weights push it out of the caches.
// Saving a few registers there would take as long as all the rest of a small kernel.
#pragma once

#include "kernels/et/lib/harts.hpp"
#include "kernels/et/lib/scratchpad.hpp"

namespace etsim::kernels::et {

// Room for two of the largest frames that the build allows. An odd number of lines spreads over the banks.
inline constexpr uint64_t kNearStackBytes = 33 * kLineBytes;
inline constexpr uint64_t kNearStacks = kOwnScratchpad + (2 << 20) - kHartsPerShire * kNearStackBytes;

template <class Arguments, class Work>
[[gnu::noinline, gnu::flatten]] void call_work(const Arguments* arguments, const void* environment) {
  Work{}(*arguments, environment);
}

// Calls `work(arguments, environment)`, which captures nothing.
template <class Arguments, class Work>
ETSIM_INLINE int on_near_stack(const void* params, const void* environment, Work) {
  const uint64_t frame = kNearStacks + (hart_id() % kHartsPerShire + 1) * kNearStackBytes - 16;
  register const void* first asm("a0") = params;
  register const void* second asm("a1") = environment;
  register uint64_t third asm("a2") = frame;
  register auto* function asm("a3") = call_work<Arguments, Work>;
  asm volatile("sd ra, 0(%2)\n sd sp, 8(%2)\n mv sp, %2\n jalr %3\n ld ra, 0(sp)\n ld sp, 8(sp)"
               : "+r"(first), "+r"(second), "+r"(third), "+r"(function)
               :
               : "a4", "a5", "a6", "a7", "t0", "t1", "t2", "t3", "t4", "t5", "t6", "s1", "s2", "s3", "s4",
                 "s5", "s6", "s7", "s8", "s9", "s10", "s11", "fa0", "fa1", "fa2", "fa3", "fa4", "fa5", "fa6",
                 "fa7", "memory");
  return kDone;
}

}  // namespace etsim::kernels::et
