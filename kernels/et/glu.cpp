// SwiGLU: value * gate / (1 + e^-gate).
#include "kernels/arguments.hpp"
#include "kernels/et/lib/harts.hpp"
#include "kernels/et/lib/math.hpp"

namespace etsim::kernels::et {
namespace {

void gate_chunk(const GluArguments& arguments, const Chunk& chunk) {
  constexpr Vector<0> kOne;
  constexpr Vector<1> kNegatedToBase2;
  constexpr Vector<2> kGate;
  constexpr Vector<3> kValue;
  constexpr Vector<4> kSigmoid;

  Row gate = row_of(arguments.gate, chunk);
  Row value = gate;
  if (arguments.value.present()) {
    value = row_of(arguments.value, chunk);
  } else if (arguments.swapped != 0) {
    gate = gate.from(arguments.result.ne[0]);
  } else {
    value = value.from(arguments.result.ne[0]);
  }
  const Output result(row_of(arguments.result, chunk), chunk.count);

  broadcast(kOne, 1);
  broadcast(kNegatedToBase2, -kLog2E);
  for_each_vector(chunk.count, [&](int64_t i) {
    load(kGate, gate, i);
    load(kValue, value, i);
    multiply(kSigmoid, kGate, kNegatedToBase2);
    exp2(kSigmoid, kSigmoid);
    add(kSigmoid, kSigmoid, kOne);
    reciprocal(kSigmoid, kSigmoid);
    multiply(kValue, kValue, kGate);
    multiply(kValue, kValue, kSigmoid);
    result.store(kValue, i);
  });
}

}  // namespace

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const GluArguments*>(params);
  if (arguments.variant != kSwiGlu) return kUnsupported;
  return share_chunks(env, arguments.result,
                      [&arguments](const Chunk& chunk) { gate_chunk(arguments, chunk); });
}

}  // namespace etsim::kernels::et
