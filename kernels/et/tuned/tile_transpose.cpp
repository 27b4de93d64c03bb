// CONT and CPY of transposed F32 matrices into a contiguous result. The tensor unit turns each tile of 16 by
// 16 as it loads it, so a unit is a tile, and a part's row is a band of them.
#include "kernels/arguments.hpp"
#include "kernels/et/lib/lines.hpp"
#include "kernels/et/lib/tensor_unit.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  return on_workers<CopyArguments>(params, env, [](const auto& arguments, const void* environment) {
    constexpr uint64_t kTile = kFloatsPerLine;
    const Tensor& x = arguments.x;
    for_each_part<1>(environment, x.rows() / kTile, lines_in_row(x), [&](const Part& part) {
      const Row column = row_of(x, row_index(x, part.row * kTile)).from(part.first * kTile);
      prefetch_lines(column.address, kTile, column.stride);
      const uint64_t row_bytes = x.ne[0] * sizeof(float);
      const uint64_t result = arguments.result.data + part.row * kTile * row_bytes + part.first * kLineBytes;
      await_sent_lines();
      tensor::load(tensor::kTransposingWords, column.address, column.stride, kTile);
      tensor::wait<tensor::Event::load0>();
      tensor::store_lines(0, result, row_bytes, kTile);
    });
  });
}

}  // namespace etsim::kernels::et
