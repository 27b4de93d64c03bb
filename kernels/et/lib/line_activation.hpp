// SiLU and GELU of a batch of lines.
#pragma once

#include "kernels/et/lib/activation.hpp"
#include "kernels/et/lib/lines.hpp"

namespace etsim::kernels::et {

// The low batch becomes the activation of the lines at `x`.
template <class Activation>
ETSIM_INLINE void activate_batch(uint64_t x, int32_t lines) {
  Activation::prepare();
  load_batch<HighBatch>(x, lines);
  await_sent_lines();
  // Step by step over the whole batch, so that the long latencies overlap.
  each_pair([](auto factor, auto input) { Activation::find_exponent(factor, input); });
  LowBatch::each([]<int>(auto factor) { exp2(factor, factor); });
  LowBatch::each([]<int>(auto factor) { add(factor, factor, Activation::kOne); });
  LowBatch::each([]<int>(auto factor) { reciprocal(factor, factor); });
  each_pair([](auto factor, auto input) { multiply(factor, factor, input); });
}

}  // namespace etsim::kernels::et
