// Residual ADD, RMS norm and MUL of a single row, on the two harts of one minion.
#include "kernels/et/lib/two_hart_norm.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const AddNormMulArguments*>(params);
  return normalise_with_two_harts(
      arguments.norm, env, [&arguments](const Chunk& half) { return add_and_sum_squares(arguments, half); });
}

}  // namespace etsim::kernels::et
