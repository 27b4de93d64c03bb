// What the matrix products share.
#pragma once

#include "kernels/arguments.hpp"
#include "kernels/et/lib/harts.hpp"
#include "kernels/et/lib/math.hpp"

namespace etsim::kernels::et {

// Neighbouring matrices of x share one of weights, as query heads share a key head.
ETSIM_INLINE uint32_t shared_matrix(uint32_t index, int64_t x_matrices, int64_t weight_matrices) {
  if (x_matrices == weight_matrices) return index;
  return index / (static_cast<uint32_t>(x_matrices) / static_cast<uint32_t>(weight_matrices));
}

ETSIM_INLINE uint64_t weight_row_address(const MulMatArguments& arguments, uint32_t row, RowIndex column) {
  const Tensor& weights = arguments.weights;
  return weights.row_address(row, shared_matrix(column.i2, arguments.x.ne[2], weights.ne[2]),
                             shared_matrix(column.i3, arguments.x.ne[3], weights.ne[3]));
}

// One hart to each row of weights and column of x.
template <Type kWeightType>
ETSIM_INLINE int multiply_dense(const MulMatArguments& arguments, const void* environment) {
  return share_items(environment, arguments.result.elements(), [&arguments](uint32_t item) {
    constexpr Vector<0> kSum;
    constexpr Vector<1> kWeights;
    constexpr Vector<2> kX;
    const uint32_t row = take_index(item, arguments.result.ne[0]);
    const RowIndex column = row_index(arguments.result, item);
    const Row weights{weight_row_address(arguments, row, column), block_bytes(kWeightType)};
    const Row x{row_of(arguments.x, column).address, sizeof(float)};
    const uint64_t result = row_of(arguments.result, column).from(row).address;
    broadcast(kSum, 0);
    for_each_vector(arguments.x.ne[0], [&](int64_t i) {
      load(kX, x, i);
      load<kWeightType>(kWeights, weights, i);
      multiply_add(kSum, kWeights, kX, kSum);
    });
    write_globally(result, sum_of_lanes(kSum));
  });
}

}  // namespace etsim::kernels::et
