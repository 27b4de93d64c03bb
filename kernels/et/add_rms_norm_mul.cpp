// Residual ADD, RMS norm and MUL, one hart to a row. The sum is written too.
#include "kernels/et/lib/harts.hpp"
#include "kernels/et/lib/norm.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const AddNormMulArguments*>(params);
  return share_rows(env, arguments.a, [&arguments](RowIndex index) {
    const Chunk row{index, 0, arguments.a.ne[0]};
    const float squares = add_and_sum_squares(arguments, row);
    scale_and_weigh(arguments.norm, row, norm_scale(squares, row.count, arguments.norm.eps));
  });
}

}  // namespace etsim::kernels::et
