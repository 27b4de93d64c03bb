// The commands of a minion's tensor unit. Only its first hart may give them, and each runs on until its wait.
// Multiplications, scalings, additions and stores use the registers in the order in which they were given.
#pragma once

#include "kernels/et/lib/row.hpp"

namespace etsim::kernels::et::tensor {

enum class Event : uint8_t { load0 = 0, load1 = 1, prefetch = 4, fma = 7, store = 8, reduce = 9, quant = 10 };

template <Event kEvent>
ETSIM_INLINE void wait() {
  asm volatile("csrwi tensor_wait, %0" : : "i"(static_cast<int>(kEvent)));
}

// A load's id, 0 or 1, is also the event that ends it.
ETSIM_INLINE void wait_for_load(uint64_t id) { asm volatile("csrw tensor_wait, %0" : : "r"(id)); }

inline constexpr uint64_t kCooperative = uint64_t{1} << 62;
inline constexpr uint64_t kTransposingWords = uint64_t{7} << 59;  // always reads 16 lines
inline constexpr uint64_t kAsStreamedB = uint64_t{1} << 52;

ETSIM_INLINE uint64_t to_line(uint64_t line) { return line << 53; }

// Into the 48 lines of the L1 scratchpad, or into the next multiplication.
ETSIM_INLINE void load(uint64_t how, uint64_t address, uint64_t stride, uint64_t lines, uint64_t id = 0) {
  asm volatile("or x31, %1, %2\n csrw tensor_load, %0"
               :
               : "r"(how | address | (lines - 1)), "r"(stride), "r"(id)
               : "x31");
}

inline constexpr uint32_t kNeighbours = 8;

// A cooperative load is one request for `count` minions of a neighbourhood, which all have to give it.
ETSIM_INLINE void cooperate(uint32_t first_minion, uint32_t count, uint32_t distance) {
  uint64_t minions = 0;
  for (uint32_t n = 0; n < count; ++n) minions |= 1U << (first_minion % kNeighbours + n * distance);
  const uint64_t neighbourhood = 1U << first_minion / kNeighbours;
  asm volatile("csrw tensor_coop, %0" : : "r"(neighbourhood << 16 | minions << 8 | first_minion));
}

ETSIM_INLINE void store(uint64_t command, uint64_t address, uint64_t stride, uint64_t lines) {
  asm volatile("mv x31, %1\n csrw tensor_store, %0"
               :
               : "r"(command | (lines - 1) << 51 | address), "r"(stride)
               : "x31");
}

// Two registers make a line. They are `step` apart.
ETSIM_INLINE void store_registers(uint64_t first, uint64_t step, uint64_t address, uint64_t stride,
                                  uint64_t lines) {
  store((step - 1) << 62 | first << 57 | uint64_t{3} << 55, address, stride, lines);
}

ETSIM_INLINE void store_lines(uint64_t first, uint64_t address, uint64_t stride, uint64_t lines) {
  store(first << 56 | uint64_t{1} << 48, address, stride, lines);
}

// The commands below work on up to 16 rows of 16 sums, which fill the float registers.
ETSIM_INLINE uint64_t sums(uint64_t rows) { return uint64_t{3} << 55 | (rows - 1) << 51; }

// A is in the L1 scratchpad, and B is streamed. A word holds a float or two halves.
// It waits for the multiplication before, where no other instruction can come between the two.
ETSIM_INLINE void multiply(uint64_t rows, uint64_t words, uint64_t a_line, bool halves, bool overwrites) {
  constexpr uint64_t kStreamedB = 1 << 20;
  const uint64_t command = sums(rows) | (words - 1) << 47 | kStreamedB | a_line << 4 | uint64_t{halves} << 1 |
                           uint64_t{overwrites};
  asm volatile("csrwi tensor_wait, %1\n csrw tensor_fma, %0"
               :
               : "r"(command), "i"(static_cast<int>(Event::fma))
               : "f10", "f11", "f12", "f13", "f14", "f15", "f16", "f17");
}

// Of two minions that are 2^level apart, the lower adds the other's sums to its own.
ETSIM_INLINE void add_across_minions(uint64_t rows, uint64_t level) {
  constexpr uint64_t kReduce = 3;
  asm volatile("csrw tensor_reduce, %0" : : "r"(2 * rows << 16 | level << 3 | kReduce));
}

// A line of the L1 scratchpad holds a factor for each column, or for each row.
ETSIM_INLINE void scale(uint64_t rows, uint64_t line, bool by_column) {
  constexpr uint64_t kByColumn = 6;
  constexpr uint64_t kByRow = 7;
  asm volatile("csrw tensor_quant, %0" : : "r"(sums(rows) | line << 45 | (by_column ? kByColumn : kByRow)));
}

}  // namespace etsim::kernels::et::tensor
