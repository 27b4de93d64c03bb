// CONT and CPY of transposed F32 matrices into a contiguous result. The tensor unit turns each tile of 16 by
// 16 as it loads it, so a unit is a tile, and a part's row is a band of them.
#include "kernels/arguments.hpp"
#include "kernels/et/lib/lines.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  return on_workers<CopyArguments>(params, env, [](const auto& arguments, const void* environment) {
    constexpr uint64_t kTile = kFloatsPerLine;
    constexpr uint64_t kTransposingLoad = uint64_t{7} << 59 | (kTile - 1);
    constexpr uint64_t kStoreFromScratchpad = uint64_t{1} << 48 | (kTile - 1) << 51;
    const Tensor& x = arguments.x;
    for_each_part<1>(environment, x.rows() / kTile, lines_in_row(x), [&](const Part& part) {
      const Row column = row_of(x, row_index(x, part.row * kTile)).from(part.first * kTile);
      prefetch_lines(column.address, kTile, column.stride);
      const uint64_t row_bytes = x.ne[0] * sizeof(float);
      const uint64_t result = arguments.result.data + part.row * kTile * row_bytes + part.first * kLineBytes;
      await_sent_lines();
      asm volatile("mv x31, %1\n csrw tensor_load, %0\n csrwi tensor_wait, 0"
                   :
                   : "r"(kTransposingLoad | column.address), "r"(column.stride)
                   : "x31");
      asm volatile("mv x31, %1\n csrw tensor_store, %0"
                   :
                   : "r"(kStoreFromScratchpad | result), "r"(row_bytes)
                   : "x31");
    });
  });
}

}  // namespace etsim::kernels::et
