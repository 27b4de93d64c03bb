// RMS_NORM and MUL, with each row spread over a shire.
#include "kernels/et/lib/shire_norm.hpp"

namespace etsim::kernels::et {

extern "C" [[gnu::flatten]] int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const NormMulArguments*>(params);
  return normalise_in_shires<false>(arguments, arguments.x, arguments.x, env);
}

}  // namespace etsim::kernels::et
