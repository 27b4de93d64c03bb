// Handing lines from one hart of a shire to another.
#pragma once

#include "kernels/et/lib/harts.hpp"

namespace etsim::kernels::et {

inline constexpr uint64_t kOwnScratchpad = 0xbf80'0000;  // in the L2 of whichever shire uses this address

// A global atomic through that alias is a bus error on the card.
ETSIM_INLINE uint64_t by_shire_number(uint64_t own_address) {
  constexpr uint64_t kFirstScratchpad = 0x8000'0000;
  return kFirstScratchpad + (own_address - kOwnScratchpad) + (uint64_t{hart_id() / kHartsPerShire} << 23);
}

inline constexpr uint64_t kToL2 = uint64_t{1} << 58;
inline constexpr int kCacheOperations = 6;  // an event of tensor_wait

// A cache operation also reads x31, for its stride and its id.
ETSIM_INLINE void flush_to_l2(uint64_t line) {
  asm volatile("fence\n li x31, 0\n csrw flush_va, %0\n csrwi tensor_wait, %1"
               :
               : "r"(kToL2 | line), "i"(kCacheOperations)
               : "x31", "memory");
}

ETSIM_INLINE void evict_to_l2(uint64_t line) {
  asm volatile("fence\n li x31, 0\n csrw evict_va, %0\n csrwi tensor_wait, %1"
               :
               : "r"(kToL2 | line), "i"(kCacheOperations)
               : "x31", "memory");
}

// At the word's home, so that no L1 holds it.
ETSIM_INLINE uint64_t swap_globally(uint64_t address, uint64_t value) {
  uint64_t old = 0;
  asm volatile("amoswapg.d %0, %1, (%2)" : "=r"(old) : "r"(value), "r"(address) : "memory");
  return old;
}

// Counts this hart in at one of the shire's 32 barriers, without waiting for the others.
ETSIM_INLINE bool arrives_last(uint32_t barrier, uint32_t harts) {
  uint64_t is_last = 0;
  asm volatile("fence\n csrrw %0, flb, %1"
               : "=r"(is_last)
               : "r"(uint64_t{(harts - 1) << 5 | barrier})
               : "memory");
  return is_last != 0;
}

}  // namespace etsim::kernels::et
