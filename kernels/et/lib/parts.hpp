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

// The shires of the launch. The master shire is in a team of none.
ETSIM_INLINE Team shires_of(const void* environment) {
  const Team harts = team_of(environment);
  const uint32_t size = harts.size / kHartsPerShire;
  return {harts.rank - place_in_shire() * size, size};
}

ETSIM_INLINE uint32_t lines_in_row(const Tensor& floats) {
  return static_cast<uint32_t>(floats.ne[0]) / kFloatsPerLine;
}

ETSIM_INLINE uint64_t first_line(const Tensor& floats, RowIndex index, const Part& part) {
  return row_of(floats, index).address + part.first * kLineBytes;
}

// Calls `work(item)` for the items below `count` that fall to this one of a shire's `places`. A shire takes
// neighbouring items, since every 32nd would crowd into a few sets of its L2.
template <class Work>
ETSIM_INLINE void for_each_item(Team shires, uint32_t place, uint32_t places, uint32_t count, Work work) {
  if (shires.size == 0) return;
  const uint32_t share =
      shires.size == kShires ? (count + kShires - 1) / kShires : (count - 1) / shires.size + 1;
  const uint32_t used = smaller(places, share);
  if (place >= used) return;
  for (uint32_t item = shires.rank * used + place; item < count; item += used * shires.size) {
    forget_arguments();
    work(item);
  }
}

// Calls `work(part)` for each part that falls to this minion. A row's last part may be shorter.
template <uint32_t kPartUnits, class Work>
ETSIM_INLINE void for_each_part(const void* environment, uint32_t rows, uint32_t row_units, Work work) {
  const uint32_t parts = (row_units + kPartUnits - 1) / kPartUnits;
  for_each_item(shires_of(environment), minion_in_shire(), kMinionsPerShire, rows * parts, [&](uint32_t row) {
    const uint32_t first = take_index(row, parts) * kPartUnits;
    work(Part{row, first, static_cast<int32_t>(smaller(row_units - first, kPartUnits))});
  });
}

}  // namespace etsim::kernels::et
