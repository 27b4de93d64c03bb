// Each row over its length, one hart to a row.
#include "kernels/et/lib/harts.hpp"
#include "kernels/et/lib/norm.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const L2NormArguments*>(params);
  return share_rows(env, arguments.x, [&arguments](RowIndex index) {
    constexpr Vector<0> kScale;
    constexpr Vector<1> kX;
    const Chunk row{index, 0, arguments.x.ne[0]};
    const Row x = row_of(arguments.x, row);
    const Output result(row_of(arguments.result, row), row.count);
    const float squares = sum_of_squares(arguments.x, row);
    const float eps = arguments.eps;
    broadcast(kScale, squares > eps * eps ? reciprocal_square_root(squares) : reciprocal(eps));
    for_each_vector(row.count, [&](int64_t i) {
      load(kX, x, i);
      multiply(kX, kX, kScale);
      result.store(kX, i);
    });
  });
}

}  // namespace etsim::kernels::et
