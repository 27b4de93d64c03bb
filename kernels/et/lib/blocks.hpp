// Sharing an F32 result among the harts as one long run of elements, whatever the length of its rows.
#pragma once

#include "kernels/et/lib/harts.hpp"

namespace etsim::kernels::et {

// Elements in the order of the rows, which are flattened over dimensions 1 to 3.
struct Block {
  uint32_t first;
  uint32_t count;
};

ETSIM_INLINE bool is_contiguous(const Tensor& floats) {
  uint64_t stride = sizeof(float);
  for (int i = 0; i < kDimensions; ++i) {
    if (floats.ne[i] != 1 && floats.nb[i] != stride) return false;
    stride *= floats.ne[i];
  }
  return true;
}

// Calls `work(chunk, output, at)` for the block's part of each row. The chunk goes to `output` from element
// `at` on. In a contiguous result the output is the whole block, so that short rows share lines of the L1.
template <class Work>
ETSIM_INLINE void for_each_chunk(const Tensor& result, Block block, Work work) {
  const bool contiguous = is_contiguous(result);
  const Output whole(Row{result.data, sizeof(float)}.from(block.first), block.count);
  uint32_t row = block.first;
  int64_t first = take_index(row, result.ne[0]);
  RowIndex index = row_index(result, row);
  for (int64_t done = 0; done < block.count; first = 0) {
    const Chunk chunk{index, first, smaller(result.ne[0] - first, block.count - done)};
    work(chunk, contiguous ? whole : Output(row_of(result, chunk), chunk.count), contiguous ? done : 0);
    done += chunk.count;
    if (++index.i1 < result.ne[1]) continue;
    index = index.i2 + 1 < result.ne[2] ? RowIndex{0, index.i2 + 1, index.i3} : RowIndex{0, 0, index.i3 + 1};
  }
}

// Gives each hart at most one block. In a contiguous result the cuts fall between cache lines.
template <uint32_t kFewestLines, class Work>
ETSIM_INLINE int share_blocks(const void* environment, const Tensor& result, Work work) {
  const Team team = team_of(environment);
  if (team.rank >= team.size) return kDone;
  const uint32_t lead =
      result.data % kLineBytes / sizeof(float);  // floats of the first line before the result
  const uint32_t end = lead + result.elements();
  const uint32_t even_share = (end - 1) / (team.size * uint32_t{kFloatsPerLine}) + 1;
  const uint32_t lines = even_share > kFewestLines ? even_share : kFewestLines;
  // With an odd number of lines the harts start at different L3 slices and DRAM channels, not all at a few.
  const uint32_t size = (lines | 1) * kFloatsPerLine;
  const uint32_t first = team.rank == 0 ? lead : team.rank * size;
  if (first >= end) return kDone;
  const auto on_block = [](uint32_t /*item*/, const Tensor* whole, Block block, Work inner) {
    for_each_chunk(*whole, block, inner);
  };
  const Block block{first - lead, smaller((team.rank + 1) * size, end) - first};
  return work_through(0, 1, 1, on_block, &result, block, work);
}

}  // namespace etsim::kernels::et
