// activation(gate x) * (up x), for two contiguous Q8_0 matrices and a few columns.
#include "kernels/et/lib/activation.hpp"
#include "kernels/et/lib/q8_stream.hpp"

namespace etsim::kernels::et::q8 {
namespace {

template <class Activation>
ETSIM_INLINE float activation_factor(float gate) {
  constexpr Vector<2> kGate;
  constexpr Vector<3> kFactor;
  Activation::prepare();
  broadcast(kGate, gate);
  Activation::find_factor(kFactor, kGate);
  return lane<0>(kFactor);
}

}  // namespace

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const GateUpArguments*>(params);
  const auto pairs_of = [&]() -> RowPairs {
    const Tensor& gate = arguments.gate;
    return {gate.data, gate.nb[1], arguments.up.data - gate.data, static_cast<uint32_t>(gate.ne[1])};
  };
  return stream_pairs(arguments.x, env, pairs_of, [&](uint32_t row, uint32_t column) {
    const float gate = sum_of_lanes(kRowSum<0>);
    const float up = sum_of_lanes(kRowSum<1>);
    const float factor =
        arguments.variant == kGeGlu ? activation_factor<Gelu>(gate) : activation_factor<Silu>(gate);
    write_globally(row_of(arguments.result, RowIndex{column, 0, 0}).from(row).address, up * gate * factor);
  });
}

}  // namespace etsim::kernels::et::q8
