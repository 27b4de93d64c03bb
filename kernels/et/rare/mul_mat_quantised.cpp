// The product of weights in any format and F32 columns, with one hart to each row and column.
#include "kernels/et/lib/dequantise.hpp"
#include "kernels/et/lib/mul_mat.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const MulMatArguments*>(params);
  return visit_format(arguments.weights.type, [&]<class Layout>(Layout) {
    return share_items(env, arguments.result.elements(), [&arguments](uint32_t item) {
      constexpr Vector<0> kSum;
      const uint32_t row = take_index(item, arguments.result.ne[0]);
      const RowIndex column = row_index(arguments.result, item);
      const uint64_t result = row_of(arguments.result, column).from(row).address;
      broadcast(kSum, 0);
      add_product_of_blocks<Layout>(weight_row_address(arguments, row, column),
                                    row_of(arguments.x, column).address, arguments.x.ne[0]);
      write_globally(result, sum_of_lanes(kSum));
    });
  });
}

}  // namespace etsim::kernels::et
