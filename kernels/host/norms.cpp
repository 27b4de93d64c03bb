// The norms, and the sums and orders of rows.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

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

void run(const L2NormArguments& arguments) {
  const int64_t length = arguments.x.ne[0];
  share_rows(arguments.result, length, [&](const RowRange& rows) {
    RowReader read(arguments.x);
    compute_rows(rows, [&](RowIndex index, float* out) {
      const float* x = read(index);
      const double size = std::max<double>(std::sqrt(simd::sum_of_squares(x, length)), arguments.eps);
      simd::scale(x, static_cast<float>(1 / size), out, length);
    });
  });
}

void run(const SumRowsArguments& arguments) {
  share_rows(arguments.result, arguments.x.ne[0], [&](const RowRange& rows) {
    RowReader read(arguments.x);
    compute_rows(rows, [&](RowIndex index, float* out) {
      *out = static_cast<float>(simd::centred_sum(read(index), 0, arguments.x.ne[0]));
    });
  });
}

double energy_of_terms(const SumRowsArguments& arguments, int64_t element) {
  return simd::sum_of_squares(RowReader(arguments.x)(numbered_row(arguments.x, element)), arguments.x.ne[0]);
}

double energy_of_terms(const SumRowsArguments& arguments) {
  double energy = 0;
  for (int64_t row = 0; row < arguments.x.rows(); ++row) energy += energy_of_terms(arguments, row);
  return energy;
}

void run(const ArgsortArguments& arguments) {
  constexpr int64_t kCostOfSorting = 64;
  share_rows(arguments.result, kCostOfSorting * arguments.x.ne[0], [&](const RowRange& rows) {
    RowReader read(arguments.x);
    std::vector<int32_t> order(arguments.x.ne[0]);
    rows.for_each([&](RowIndex index) {
      const float* x = read(index);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, {}, [&](int32_t i) {
        return sorting_key(std::bit_cast<uint32_t>(x[i]), arguments.descending != 0);
      });
      unpack_row(order.data(), arguments.result, index);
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
