// The dot products of two rows of weights in nibbles with one F32 column. As in q8_rows.hpp, the rows share
// the misses on x.
#pragma once

#include "kernels/et/lib/dequantise.hpp"
#include "kernels/et/lib/q8_rows.hpp"

namespace etsim::kernels::et::stream {

// Two sums for each row halve the waits for the one before.
template <int kRow>
inline constexpr Vector<16 + kRow> kOtherRowSum;

template <int kRow, class Block>
ETSIM_INLINE void add_runs(const Block& block, uint64_t first, uint64_t x) {
  constexpr TwoRuns<Vector<10>, Vector<11>, Vector<12>, Vector<13>> kRuns;
  constexpr TwoRuns<Vector<0>, Vector<5>, Vector<6>, Vector<7>> kColumn;
#pragma GCC unroll 2
  for (uint64_t run = 0; run < Block::kRunsTogether; ++run, x += kRunWeights * sizeof(float)) {
    if (kRow == 0 || Block::kRunsTogether > 1)
      kColumn.each(
          [&]<int kIndex>(auto part) { load_words<Block::weights_to(kIndex) * sizeof(float)>(part, x); });
    block.unpack(kRuns, first + run * kRunWeights, run != 0);
    kRuns.each([]<int kIndex>(auto weights) {
      constexpr Vector<kIndex == 0 ? 0 : 4 + kIndex> kPart;
      if constexpr (kIndex % 2 == 0) multiply_add(kRowSum<kRow>, weights, kPart, kRowSum<kRow>);
      if constexpr (kIndex % 2 == 1) multiply_add(kOtherRowSum<kRow>, weights, kPart, kOtherRowSum<kRow>);
    });
  }
}

// Leaves each row's eight partial sums in its kRowSum. Calls `before_block(cursor)` for each block.
template <InNibbles Layout, class Hook>
ETSIM_INLINE void multiply_two_rows(Layout /*format*/, Cursor cursor, Hook before_block) {
  using First = NibbleBlock<Layout, Vector<8>, Vector<9>>;
  using Second = NibbleBlock<Layout, Vector<18>, Vector<19>>;
  TwoRuns<decltype(kRowSum<0>), decltype(kRowSum<1>), decltype(kOtherRowSum<0>),
          decltype(kOtherRowSum<1>)>::each([]<int>(auto sum) { broadcast(sum, 0); });
  while (cursor.x != cursor.x_end) {
    before_block(cursor);
    const First first(cursor.first_row);
    const Second second(cursor.second_row);
    // Unrolled, this would outgrow the L0 instruction cache.
#pragma GCC unroll 1
    for (uint64_t run = 0; run < First::kLowRuns; run += First::kRunsTogether) {
      const uint64_t weight = Layout::kNibbles.low_run(run);
      add_runs<0>(first, weight, cursor.x + weight * sizeof(float));
      add_runs<1>(second, weight, cursor.x + weight * sizeof(float));
    }
    cursor.first_row += Layout::kFormat.bytes;
    cursor.second_row += Layout::kFormat.bytes;
    cursor.x += Layout::kFormat.elements * sizeof(float);
  }
  add(kRowSum<0>, kRowSum<0>, kOtherRowSum<0>);
  add(kRowSum<1>, kRowSum<1>, kOtherRowSum<1>);
}

}  // namespace etsim::kernels::et::stream
