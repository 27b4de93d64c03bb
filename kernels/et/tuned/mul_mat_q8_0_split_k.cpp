// `product_in_halves` for Q8_0.
#include "kernels/et/lib/stream_kernels.hpp"

namespace etsim::kernels::et::stream {

extern "C" int entry_point(void* params, void* env) {
  return product_in_halves<q8_0>(*static_cast<const MulMatArguments*>(params), env);
}

}  // namespace etsim::kernels::et::stream
