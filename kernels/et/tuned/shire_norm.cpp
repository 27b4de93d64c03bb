// RMS_NORM and MUL, with each row spread over a shire.
#include "kernels/et/lib/shire_norm.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  return on_workers<NormMulArguments>(params, env, [](const auto& arguments, const void* environment) {
    normalise_in_shires<false>(arguments, arguments.x, arguments.x, environment);
  });
}

}  // namespace etsim::kernels::et
