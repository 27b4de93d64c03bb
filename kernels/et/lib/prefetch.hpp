// Asking for lines ahead of their use. A minion has eight on their way at most, and its harts share them.
#pragma once

#include "kernels/et/lib/row.hpp"

namespace etsim::kernels::et {

enum class CacheLevel : uint8_t { l1, l2, l3 };

inline constexpr uint64_t kMostLinesAtOnce = 16;

// The operand of a cache operation on 1 to 16 lines.
ETSIM_INLINE uint64_t cache_operand(CacheLevel level, uint64_t address, uint64_t lines) {
  return static_cast<uint64_t>(level) << 58 | (address & -kLineBytes) | (lines - 1);
}

// Waits only until the minion has sent its previous request. The address must be in DRAM.
template <CacheLevel kLevel = CacheLevel::l2>
ETSIM_INLINE void prefetch_lines(uint64_t address, uint64_t lines, uint64_t stride = kLineBytes) {
  asm volatile("mv x31, %1\n csrw prefetch_va, %0"
               :
               : "r"(cache_operand(kLevel, address, lines)), "r"(stride)
               : "x31");
}

// Every line that the bytes from `begin` to `end` touch.
template <CacheLevel kLevel = CacheLevel::l2>
ETSIM_INLINE void prefetch(uint64_t begin, uint64_t end) {
  for (uint64_t line = begin & -kLineBytes; line < end; line += kMostLinesAtOnce * kLineBytes) {
    prefetch_lines<kLevel>(line, smaller((end - line + kLineBytes - 1) / kLineBytes, kMostLinesAtOnce));
  }
}

}  // namespace etsim::kernels::et
