// ROPE, with each head spread over several minions.
#include "kernels/et/lib/spread_rope.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  return on_workers<RopeArguments>(params, env, [](const auto& arguments, const void* environment) {
    SpreadRotation<false, false>::run(nullptr, arguments, nullptr, environment);
  });
}

}  // namespace etsim::kernels::et
