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

// `column` is a row of the result.
ETSIM_INLINE uint32_t chosen_expert(const MulMatIdArguments& arguments, RowIndex column) {
  return read<uint32_t>(row_of(arguments.ids, RowIndex{column.i2, 0, 0}).from(column.i1).address);
}

// Adds the product of two dense rows to the lanes of vector 0.
template <Type kWeightType>
ETSIM_INLINE void add_dense_product(uint64_t weights, uint64_t x, int64_t count) {
  constexpr Vector<0> kSum;
  constexpr Vector<1> kWeights;
  constexpr Vector<2> kX;
  for_each_vector(count, [&](int64_t i) {
    load(kX, Row{x, sizeof(float)}, i);
    load<kWeightType>(kWeights, Row{weights, block_bytes(kWeightType)}, i);
    multiply_add(kSum, kWeights, kX, kSum);
  });
}

// One hart to each row of weights and column of x.
template <Type kWeightType>
ETSIM_INLINE int multiply_dense(const MulMatArguments& arguments, const void* environment) {
  return share_items(environment, arguments.result.elements(), [&arguments](uint32_t item) {
    constexpr Vector<0> kSum;
    const uint32_t row = take_index(item, arguments.result.ne[0]);
    const RowIndex column = row_index(arguments.result, item);
    const uint64_t weights = weight_row_address(arguments, row, column);
    const uint64_t x = row_of(arguments.x, column).address;
    const uint64_t result = row_of(arguments.result, column).from(row).address;
    broadcast(kSum, 0);
    add_dense_product<kWeightType>(weights, x, arguments.x.ne[0]);
    write_globally(result, sum_of_lanes(kSum));
  });
}

}  // namespace etsim::kernels::et
