// ROPE, with each head spread over several minions.
#include "kernels/et/lib/spread_rope.hpp"

namespace etsim::kernels::et {

extern "C" [[gnu::flatten]] int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const RopeArguments*>(params);
  return SpreadRotation<false, false>::run(nullptr, arguments, nullptr, env);
}

}  // namespace etsim::kernels::et
