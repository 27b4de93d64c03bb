// Cutting rows into parts for the workers, which are the first harts of the minions.
#pragma once

#include "kernels/et/lib/harts.hpp"

namespace etsim::kernels::et {

// Some of a row's units, which are lines of 16 floats unless a kernel says otherwise.
struct Part {
  uint32_t row;  // counted over dimensions 1 to 3
  uint32_t first;
  int32_t units;
};

ETSIM_INLINE bool is_worker() { return hart_id() % 2 == 0; }
ETSIM_INLINE uint32_t minion_in_shire() { return hart_id() / 2 % kMinionsPerShire; }

// The minions of the launch. A minion's harts have the same rank.
ETSIM_INLINE Team minions_of(const void* environment) {
  const Team harts = team_of(environment);
  const uint32_t size = harts.size / 2;
  return {is_worker() ? harts.rank : harts.rank - size, size};
}

ETSIM_INLINE uint32_t lines_in_row(const Tensor& floats) {
  return static_cast<uint32_t>(floats.ne[0]) / kFloatsPerLine;
}

ETSIM_INLINE uint64_t first_line(const Tensor& floats, RowIndex index, const Part& part) {
  return row_of(floats, index).address + part.first * kLineBytes;
}

// Arguments that the compiler loaded ahead of a loop would go to the stack, which costs misses.
ETSIM_INLINE void keep_loads_below() { asm volatile("" : : : "memory"); }

// Calls `work(part)` for each part that falls to this minion. A row's last part may be shorter.
template <uint32_t kPartUnits, class Work>
ETSIM_INLINE void for_each_part(const void* environment, uint32_t rows, uint32_t row_units, Work work) {
  const Team minions = minions_of(environment);
  const uint32_t parts = (row_units + kPartUnits - 1) / kPartUnits;
  for (uint32_t item = minions.rank; item < rows * parts; item += minions.size) {
    keep_loads_below();
    uint32_t row = item;
    const uint32_t first = take_index(row, parts) * kPartUnits;
    work(Part{row, first, static_cast<int32_t>(smaller(row_units - first, kPartUnits))});
  }
}

}  // namespace etsim::kernels::et
