// RMS_NORM, MUL and ROPE, with each head spread over several minions.
#include "kernels/et/lib/spread_rope.hpp"

namespace etsim::kernels::et {

extern "C" [[gnu::flatten]] int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const NormRopeArguments*>(params);
  return SpreadRotation<true, false>::run(&arguments.norm, arguments.rope, nullptr, env);
}

}  // namespace etsim::kernels::et
