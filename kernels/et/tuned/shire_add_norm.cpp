// ADD, RMS_NORM and MUL, with each row spread over a shire. The sum is written too.
#include "kernels/et/lib/shire_norm.hpp"

namespace etsim::kernels::et {

extern "C" [[gnu::flatten]] int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const AddNormMulArguments*>(params);
  return normalise_in_shires<true>(arguments.norm, arguments.a, arguments.b, env);
}

}  // namespace etsim::kernels::et
