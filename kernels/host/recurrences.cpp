// SSM_CONV and the gated delta net.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/host/operations.hpp"
#include "kernels/host/rows.hpp"
#include "kernels/host/simd.hpp"

namespace etsim::kernels::host {
namespace {

float element_at(const Tensor& tensor, int64_t column, RowIndex row) {
  return *reinterpret_cast<const float*>(row_bytes(tensor, row) + column * tensor.nb[0]);
}

// out[r] = state[r] . x
void multiply_state(const float* state, const float* x, std::vector<float>& out) {
  const size_t size = out.size();
  std::ranges::fill(out, 0);
  simd::add_products({Type::f32, reinterpret_cast<const std::byte*>(state), size * sizeof(float), size},
                     {Type::f32, reinterpret_cast<const std::byte*>(x), 0, 1}, size, out.data(), size);
}

void follow_head(const DeltaNetArguments& arguments, int64_t head, int64_t sequence) {
  const int64_t size = arguments.v.ne[0];
  const int64_t first_row = (sequence * arguments.v.ne[1] + head) * size;
  auto* const state = reinterpret_cast<float*>(arguments.new_row(first_row));
  std::memcpy(state, reinterpret_cast<const float*>(arguments.old_row(first_row)),
              size * size * sizeof(float));
  RowReader read_q(arguments.q);
  RowReader read_k(arguments.k);
  std::vector<float> sums(size);
  for (RowIndex at{head, 0, sequence}; at.i2 < arguments.v.ne[2]; ++at.i2) {
    const float* k = read_k(repeated(arguments.k, at));
    const float beta = element_at(arguments.beta, 0, at);
    simd::scale(state, std::exp(element_at(arguments.gate, 0, at)), state, size * size);
    multiply_state(state, k, sums);
    for (int64_t r = 0; r < size; ++r) {
      float* const row = state + r * size;
      simd::scale_and_add(k, beta * (element_at(arguments.v, r, at) - sums[r]), row, row, size);
    }
    multiply_state(state, read_q(repeated(arguments.q, at)), sums);
    simd::scale(sums.data(), arguments.scale,
                reinterpret_cast<float*>(arguments.output(0, head, at.i2, sequence)), size);
  }
}

}  // namespace

void run(const SsmConvArguments& arguments) {
  const Tensor& weights = arguments.weights;
  share_rows(arguments.result, weights.elements(), [&](const RowRange& rows) {
    compute_rows(rows, [&](RowIndex token, float* out) {
      for (int64_t channel = 0; channel < weights.ne[1]; ++channel) {
        float sum = 0;
        for (int64_t tap = 0; tap < weights.ne[0]; ++tap)
          sum += element_at(arguments.x, token.i1 + tap, {channel, token.i2}) *
                 element_at(weights, tap, {channel});
        out[channel] = sum;
      }
    });
  });
}

void run(const DeltaNetArguments& arguments) {
  const Tensor& v = arguments.v;
  share(v.ne[1] * v.ne[3], grain_for(4 * v.ne[0] * v.ne[0] * v.ne[2]), [&](int64_t first, int64_t end) {
    for (int64_t head = first; head < end; ++head) follow_head(arguments, head % v.ne[1], head / v.ne[1]);
  });
}

}  // namespace etsim::kernels::host
