// The streaming kernels, for any quantised format. The matrices are contiguous.
#pragma once

#include "kernels/et/lib/activation.hpp"
#include "kernels/et/lib/stream.hpp"

namespace etsim::kernels::et::stream {

// The product of one matrix and a few columns, plus a bias.
template <class Layout>
ETSIM_INLINE int product(const MulMatArguments& arguments, const void* env) {
  return stream_pairs<Layout>(
      arguments.x, env, [&] { return halves_of(arguments.weights); },
      [&](uint32_t pair, uint32_t column) {
        write_pair(arguments, pair, column, sum_of_lanes(kRowSum<0>), sum_of_lanes(kRowSum<1>));
      });
}

template <class Activation>
ETSIM_INLINE float activation_factor(float gate) {
  constexpr Vector<2> kGate;
  constexpr Vector<3> kFactor;
  Activation::prepare();
  broadcast(kGate, gate);
  Activation::find_factor(kFactor, kGate);
  return lane<0>(kFactor);
}

// activation(gate x) * (up x), for two matrices and a few columns.
template <class Layout>
ETSIM_INLINE int gate_and_up(const GateUpArguments& arguments, const void* env) {
  const auto pairs_of = [&]() -> RowPairs {
    const Tensor& gate = arguments.gate;
    return {gate.data, gate.nb[1], arguments.up.data - gate.data, static_cast<uint32_t>(gate.ne[1])};
  };
  return stream_pairs<Layout>(arguments.x, env, pairs_of, [&](uint32_t row, uint32_t column) {
    const float gate = sum_of_lanes(kRowSum<0>);
    const float up = sum_of_lanes(kRowSum<1>);
    const float factor =
        arguments.variant == kGeGlu ? activation_factor<Gelu>(gate) : activation_factor<Silu>(gate);
    write_globally(row_of(arguments.result, RowIndex{column, 0, 0}).from(row).address, up * gate * factor);
  });
}

// Returns `kernel(layout)`.
template <class Kernel>
ETSIM_INLINE int in_nibbles(Type type, Kernel kernel) {
  return visit_format(type, [&]<class Layout>(Layout layout) {
    if constexpr (InNibbles<Layout>) return kernel(layout);
    return kUnsupported;
  });
}

}  // namespace etsim::kernels::et::stream
