// RMS_NORM, MUL and ROPE straight into an F16 cache, with each head spread over several minions.
#include "kernels/et/lib/spread_rope.hpp"

namespace etsim::kernels::et {

extern "C" [[gnu::flatten]] int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const NormRopeSetRowsArguments*>(params);
  return SpreadRotation<true, true>::run(&arguments.norm, arguments.store.rope, &arguments.store, env);
}

}  // namespace etsim::kernels::et
