// Each element times a number, plus another.
#include "kernels/arguments.hpp"
#include "kernels/et/lib/harts.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const ScaleArguments*>(params);
  return share_chunks(env, arguments.result, [&arguments](const Chunk& chunk) {
    constexpr Vector<0> kX;
    constexpr Vector<1> kScale;
    constexpr Vector<2> kBias;
    const Row x = row_of(arguments.x, chunk);
    const Output result(row_of(arguments.result, chunk), chunk.count);
    broadcast(kScale, arguments.scale);
    broadcast(kBias, arguments.bias);
    for_each_vector(chunk.count, [&](int64_t i) {
      load(kX, x, i);
      multiply_add(kX, kX, kScale, kBias);
      result.store(kX, i);
    });
  });
}

}  // namespace etsim::kernels::et
