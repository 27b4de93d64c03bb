// RMS norm times weights of a single row, on the two harts of one minion.
#include "kernels/et/lib/two_hart_norm.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const NormMulArguments*>(params);
  return normalise_with_two_harts(
      arguments, env, [&arguments](const Chunk& half) { return sum_of_squares(arguments.x, half); });
}

}  // namespace etsim::kernels::et
