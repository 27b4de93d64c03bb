// `product_in_halves` for the formats in nibbles.
#include "kernels/et/lib/stream_kernels.hpp"

namespace etsim::kernels::et::stream {

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const MulMatArguments*>(params);
  return in_nibbles(arguments.weights.type,
                    [&]<class Layout>(Layout) { return product_in_halves<Layout>(arguments, env); });
}

}  // namespace etsim::kernels::et::stream
