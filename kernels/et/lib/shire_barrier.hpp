// A barrier for all the harts of a shire, on credit counter 0.
#pragma once

#include "kernels/et/lib/harts.hpp"
#include "kernels/et/lib/scratchpad.hpp"

namespace etsim::kernels::et {

inline constexpr uint64_t kOwnShireCredits = 0x1'3ff4'00c0;

ETSIM_INLINE void release_first_harts(uint32_t minions) {
  asm volatile("sd %0, 0(%1)" : : "r"(uint64_t{minions}), "r"(kOwnShireCredits) : "memory");
}

ETSIM_INLINE void release_shire() {
  release_first_harts(UINT32_MAX);
  asm volatile("sd %0, 16(%1)" : : "r"(uint64_t{UINT32_MAX}), "r"(kOwnShireCredits) : "memory");
}

ETSIM_INLINE void take_credit() { asm volatile("csrwi fcc, 0" : : : "memory"); }

ETSIM_INLINE void meet_shire(uint32_t barrier) {
  if (arrives_last(barrier, kHartsPerShire)) release_shire();
  take_credit();
}

}  // namespace etsim::kernels::et
