// A gated linear unit: value * activation(gate).
#pragma once

#include "kernels/arguments.hpp"
#include "kernels/et/lib/activation.hpp"
#include "kernels/et/lib/harts.hpp"

namespace etsim::kernels::et {

template <class Activation>
static void gate_chunk(const GluArguments& arguments, const Chunk& chunk) {
  constexpr Vector<2> kGate;
  constexpr Vector<3> kValue;
  constexpr Vector<4> kFactor;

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

  Activation::prepare();
  for_each_vector(chunk.count, [&](int64_t i) {
    load(kGate, gate, i);
    load(kValue, value, i);
    Activation::find_factor(kFactor, kGate);
    multiply(kValue, kValue, kGate);
    multiply(kValue, kValue, kFactor);
    result.store(kValue, i);
  });
}

}  // namespace etsim::kernels::et
