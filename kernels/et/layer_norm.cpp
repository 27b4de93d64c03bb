// LayerNorm without weights, one hart to a row.
#include "kernels/arguments.hpp"
#include "kernels/et/lib/harts.hpp"
#include "kernels/et/lib/math.hpp"

namespace etsim::kernels::et {
namespace {

constexpr Vector<0> kX;
constexpr Vector<1> kSum;
constexpr Vector<2> kSquares;
constexpr Vector<3> kRoughMean;
constexpr Vector<4> kRestOfMean;
constexpr Vector<5> kScale;

// The mean is kept in two parts, since one float loses the digits that matter when it dwarfs the deviation.
void normalise(const LayerNormArguments& arguments, RowIndex index) {
  const int64_t length = arguments.x.ne[0];
  const Row x = row_of(arguments.x, index);
  const float share = reciprocal(static_cast<float>(static_cast<int32_t>(length)));

  broadcast(kSum, 0);
  for_each_vector(length, [&](int64_t i) {
    load(kX, x, i);
    add(kSum, kSum, kX);
  });
  broadcast(kRoughMean, sum_of_lanes(kSum) * share);

  broadcast(kSum, 0);
  broadcast(kSquares, 0);
  for_each_vector(length, [&](int64_t i) {
    load(kX, x, i);
    subtract(kX, kX, kRoughMean);
    add(kSum, kSum, kX);
    multiply_add(kSquares, kX, kX, kSquares);
  });
  const float rest = sum_of_lanes(kSum) * share;
  const float variance = sum_of_lanes(kSquares) * share - rest * rest;
  broadcast(kRestOfMean, rest);
  broadcast(kScale, reciprocal_square_root((variance < 0 ? 0 : variance) + arguments.eps));

  const Output result(row_of(arguments.result, index), length);
  for_each_vector(length, [&](int64_t i) {
    load(kX, x, i);
    subtract(kX, kX, kRoughMean);
    subtract(kX, kX, kRestOfMean);
    multiply(kX, kX, kScale);
    result.store(kX, i);
  });
}

}  // namespace

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const LayerNormArguments*>(params);
  return share_rows(env, arguments.x, [&arguments](RowIndex index) { normalise(arguments, index); });
}

}  // namespace etsim::kernels::et
