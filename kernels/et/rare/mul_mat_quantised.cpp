// The product of weights in any format and F32 columns, with one hart to each row and column.
#include "kernels/et/lib/dequantise.hpp"
#include "kernels/et/lib/mul_mat.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const MulMatArguments*>(params);
  return visit_format(arguments.weights.type, [&]<class Layout>(Layout) {
    return share_items(env, arguments.result.elements(), [&arguments](uint32_t item) {
      constexpr Vector<2> kSum;
      constexpr Vector<3> kX;
      const uint32_t row = take_index(item, arguments.result.ne[0]);
      const RowIndex column = row_index(arguments.result, item);
      const uint64_t result = row_of(arguments.result, column).from(row).address;
      StoredBlock block{weight_row_address(arguments, row, column)};
      uint64_t x = row_of(arguments.x, column).address;
      broadcast(kSum, 0);
      for (const uint64_t end = x + arguments.x.ne[0] * sizeof(float); x != end;
           x += Layout::kFormat.elements * sizeof(float)) {
        for_each_eight<Layout>(block, [&](auto weights, int first) {
          load_words(kX, x + first * sizeof(float));
          multiply_add(kSum, weights, kX, kSum);
        });
        block.address += Layout::kFormat.bytes;
      }
      write_globally(result, sum_of_lanes(kSum));
    });
  });
}

}  // namespace etsim::kernels::et
