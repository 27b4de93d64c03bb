// The products of each token and its chosen experts, with one hart to each element of the result.
#include "kernels/et/lib/dequantise.hpp"
#include "kernels/et/lib/mul_mat.hpp"

namespace etsim::kernels::et {
namespace {

constexpr Vector<0> kSum;

}  // namespace

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const MulMatIdArguments*>(params);
  return share_items(env, arguments.result.elements(), [&arguments](uint32_t item) {
    const uint32_t row = take_index(item, arguments.result.ne[0]);
    const RowIndex column = row_index(arguments.result, item);
    const Type type = arguments.weights.type;
    const uint64_t weights = arguments.weights.row_address(row, chosen_expert(arguments, column), 0);
    const uint64_t x = row_of(arguments.x, repeated(arguments.x, column)).address;
    const int64_t depth = arguments.x.ne[0];
    broadcast(kSum, 0);
    if (type == Type::f32) {
      add_dense_product<Type::f32>(weights, x, depth);
    } else if (type == Type::f16) {
      add_dense_product<Type::f16>(weights, x, depth);
    } else {
      visit_format(type, [&]<class Layout>(Layout) { add_product_of_blocks<Layout>(weights, x, depth); });
    }
    write_globally(row_of(arguments.result, column).from(row).address, sum_of_lanes(kSum));
  });
}

}  // namespace etsim::kernels::et
