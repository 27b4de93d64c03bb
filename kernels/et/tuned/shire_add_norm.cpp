// ADD, RMS_NORM and MUL, with each row spread over a shire. The sum is written too.
#include "kernels/et/lib/shire_norm.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  return on_workers<AddNormMulArguments>(params, env, [](const auto& arguments, const void* environment) {
    normalise_in_shires<true>(arguments.norm, arguments.a, arguments.b, environment);
  });
}

}  // namespace etsim::kernels::et
