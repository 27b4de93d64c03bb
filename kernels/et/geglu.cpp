// GeGLU: value * GELU(gate).
#include "kernels/et/lib/glu.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const GluArguments*>(params);
  if (arguments.variant != kGeGlu) return kUnsupported;
  return share_chunks(env, arguments.result,
                      [&arguments](const Chunk& chunk) { gate_chunk<Gelu>(arguments, chunk); });
}

}  // namespace etsim::kernels::et
