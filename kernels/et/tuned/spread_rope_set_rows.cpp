// ROPE straight into an F16 cache, with each head spread over several minions.
#include "kernels/et/lib/spread_rope.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  return on_workers<RopeSetRowsArguments>(params, env, [](const auto& arguments, const void* environment) {
    SpreadRotation<false, true>::run(nullptr, arguments.rope, &arguments, environment);
  });
}

}  // namespace etsim::kernels::et
