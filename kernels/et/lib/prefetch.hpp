// Asking for lines ahead of their use, and sending them away. A minion's two harts share the unit that does
// it.
#pragma once

#include "kernels/et/lib/row.hpp"

namespace etsim::kernels::et {

enum class CacheLevel : uint8_t { l1, l2, l3 };

inline constexpr uint64_t kMostLinesAtOnce = 16;

// The operand of a cache operation on 1 to 16 lines.
ETSIM_INLINE uint64_t cache_operand(CacheLevel level, uint64_t address, uint64_t lines) {
  return static_cast<uint64_t>(level) << 58 | (address & -kLineBytes) | (lines - 1);
}

inline constexpr uint64_t kUsualRequests = 8;

// How many lines the minion may have on their way.
ETSIM_INLINE void limit_requests(uint64_t most) {
  constexpr uint64_t kKeepL1Scratchpad = 0b11;
  asm volatile("csrw ucache_control, %0" : : "r"(most << 6 | kKeepL1Scratchpad));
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

// 1 to 16 lines, to the shire's scratchpad from its line number `destination` on.
ETSIM_INLINE void copy_to_scratchpad(uint64_t address, uint64_t destination, uint64_t lines) {
  const uint64_t operand =
      destination / 4 << 48 | (address & -kLineBytes) | destination % 4 << 4 | (lines - 1);
  asm volatile("li x31, 64 + 1\n csrw tensor_load_l2, %0" : : "r"(operand) : "x31", "memory");
}

// Up to 16 lines, out to the level. The hart goes on meanwhile.
ETSIM_INLINE void evict_lines(CacheLevel level, uint64_t address, uint64_t lines) {
  asm volatile("li x31, 64\n csrw evict_va, %0"
               :
               : "r"(cache_operand(level, address, lines))
               : "x31", "memory");
}

ETSIM_INLINE void await_evicts() { asm volatile("csrwi tensor_wait, 6" : : : "memory"); }
ETSIM_INLINE void await_prefetches() { asm volatile("csrwi tensor_wait, 4" : : : "memory"); }
ETSIM_INLINE void await_scratchpad_copies() { asm volatile("csrwi tensor_wait, 3" : : : "memory"); }

}  // namespace etsim::kernels::et
