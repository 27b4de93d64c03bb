// A head that is normalised and weighed as the rotation reads it.
#pragma once

#include "kernels/et/lib/norm.hpp"

namespace etsim::kernels::et {

struct NormalisedHead {
  static constexpr Vector<10> kScale{};
  static constexpr Vector<11> kWeights{};

  Row x;
  Row weights;

  ETSIM_INLINE static NormalisedHead of(const NormMulArguments& norm, RowIndex head) {
    const Chunk row{head, 0, norm.x.ne[0]};
    broadcast(kScale, norm_scale(sum_of_squares(norm.x, row), row.count, norm.eps));
    return {row_of(norm.x, head), row_of(norm.weights, repeated(norm.weights, head))};
  }

  template <class V>
  ETSIM_INLINE void read(V vector, int64_t i) const {
    load(vector, x, i);
    load(kWeights, weights, i);
    multiply(vector, vector, kScale);
    multiply(vector, vector, kWeights);
  }

  ETSIM_INLINE NormalisedHead from(int64_t element) const { return {x.from(element), weights.from(element)}; }
};

}  // namespace etsim::kernels::et
