// The passes of an RMS norm over a row, or over part of one.
#pragma once

#include "kernels/arguments.hpp"
#include "kernels/et/lib/math.hpp"
#include "kernels/et/lib/row.hpp"

namespace etsim::kernels::et {

ETSIM_INLINE float sum_of_squares(const Tensor& x, const Chunk& part) {
  constexpr Vector<0> kSquares;
  constexpr Vector<1> kX;
  const Row values = row_of(x, part);
  broadcast(kSquares, 0);
  for_each_vector(part.count, [&](int64_t i) {
    load(kX, values, i);
    multiply_add(kSquares, kX, kX, kSquares);
  });
  return sum_of_lanes(kSquares);
}

// Writes a + b to the norm's input, and returns the sum of its squares.
ETSIM_INLINE float add_and_sum_squares(const AddNormMulArguments& arguments, const Chunk& part) {
  constexpr Vector<0> kSquares;
  constexpr Vector<1> kA;
  constexpr Vector<2> kB;
  const Row a = row_of(arguments.a, part);
  const Row b = row_of(arguments.b, part);
  const Output sum(row_of(arguments.norm.x, part), part.count);
  broadcast(kSquares, 0);
  for_each_vector(part.count, [&](int64_t i) {
    load(kA, a, i);
    load(kB, b, i);
    add(kA, kA, kB);
    multiply_add(kSquares, kA, kA, kSquares);
    sum.store(kA, i);
  });
  return sum_of_lanes(kSquares);
}

ETSIM_INLINE float norm_scale(float squares, int64_t length, float eps) {
  const float mean = squares * reciprocal(static_cast<float>(static_cast<int32_t>(length)));
  return reciprocal_square_root(mean + eps);
}

ETSIM_INLINE void scale_and_weigh(const NormMulArguments& arguments, const Chunk& part, float scale) {
  constexpr Vector<0> kScale;
  constexpr Vector<1> kX;
  constexpr Vector<2> kWeights;
  const Row x = row_of(arguments.x, part);
  const Row weights = row_of(arguments.weights, repeated(arguments.weights, part.row)).from(part.first);
  const Output result(row_of(arguments.result, part), part.count);
  broadcast(kScale, scale);
  for_each_vector(part.count, [&](int64_t i) {
    load(kX, x, i);
    load(kWeights, weights, i);
    multiply(kX, kX, kScale);
    multiply(kX, kX, kWeights);
    result.store(kX, i);
  });
}

}  // namespace etsim::kernels::et
