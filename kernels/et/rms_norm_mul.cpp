// RMS norm times weights, one hart to a row.
#include "kernels/et/lib/harts.hpp"
#include "kernels/et/lib/norm.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const NormMulArguments*>(params);
  return share_rows(env, arguments.x, [&arguments](RowIndex index) {
    const Chunk row{index, 0, arguments.x.ne[0]};
    scale_and_weigh(arguments, row, norm_scale(sum_of_squares(arguments.x, row), row.count, arguments.eps));
  });
}

}  // namespace etsim::kernels::et
