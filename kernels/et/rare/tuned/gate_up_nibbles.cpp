// `gate_and_up` for the formats in nibbles.
#include "kernels/et/lib/stream_kernels.hpp"

namespace etsim::kernels::et::stream {

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const GateUpArguments*>(params);
  return in_nibbles(arguments.gate.type,
                    [&]<class Layout>(Layout) { return gate_and_up<Layout>(arguments, env); });
}

}  // namespace etsim::kernels::et::stream
