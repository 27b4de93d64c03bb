// `gate_and_up` for Q8_0.
#include "kernels/et/lib/stream_kernels.hpp"

namespace etsim::kernels::et::stream {

extern "C" int entry_point(void* params, void* env) {
  return gate_and_up<q8_0>(*static_cast<const GateUpArguments*>(params), env);
}

}  // namespace etsim::kernels::et::stream
