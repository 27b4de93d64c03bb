// ROPE straight into an F16 cache, with each head spread over several minions.
#include "kernels/et/lib/spread_rope.hpp"

namespace etsim::kernels::et {

extern "C" [[gnu::flatten]] int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const RopeSetRowsArguments*>(params);
  return SpreadRotation<false, true>::run(nullptr, arguments.rope, &arguments, env);
}

}  // namespace etsim::kernels::et
