// RMS norm and LayerNorm.
#include <algorithm>
#include <cmath>

#include "kernels/host/operations.hpp"
#include "kernels/host/rows.hpp"
#include "kernels/host/simd.hpp"

namespace etsim::kernels::host {

void run(const NormArguments& arguments) {
  const int64_t length = arguments.x.ne[0];
  share_rows(arguments.result, length, [&](const RowRange& rows) {
    RowReader read(arguments.x);
    compute_rows(rows, [&](RowIndex index, float* out) {
      const float* x = read(index);
      const double mean = simd::sum_of_squares(x, length) / length;
      simd::scale(x, static_cast<float>(1 / std::sqrt(mean + arguments.eps)), out, length);
    });
  });
}

void run(const LayerNormArguments& arguments) {
  const int64_t length = arguments.x.ne[0];
  share_rows(arguments.result, 2 * length, [&](const RowRange& rows) {
    RowReader read(arguments.x);
    compute_rows(rows, [&](RowIndex index, float* out) {
      const float* x = read(index);
      // The mean is kept as two floats: the rounding of one would show in a row that lies far from zero.
      const auto centre = static_cast<float>(simd::centred_sum(x, 0, length) / length);
      const double correction = simd::centred_sum(x, centre, length) / length;
      const double variance =
          simd::centred_sum_of_squares(x, centre, length) / length - correction * correction;
      const double factor = 1 / std::sqrt(std::max(variance, 0.0) + arguments.eps);
      simd::standardise(x, centre, static_cast<float>(correction), static_cast<float>(factor), out, length);
    });
  });
}

}  // namespace etsim::kernels::host
