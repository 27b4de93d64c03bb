// Each element, held between two numbers.
#include "kernels/arguments.hpp"
#include "kernels/et/lib/harts.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const ClampArguments*>(params);
  return share_chunks(env, arguments.result, [&arguments](const Chunk& chunk) {
    constexpr Vector<0> kX;
    constexpr Vector<1> kLeast;
    constexpr Vector<2> kMost;
    const Row x = row_of(arguments.x, chunk);
    const Output result(row_of(arguments.result, chunk), chunk.count);
    broadcast(kLeast, arguments.least);
    broadcast(kMost, arguments.most);
    for_each_vector(chunk.count, [&](int64_t i) {
      load(kX, x, i);
      minimum(kX, kX, kMost);
      maximum(kX, kX, kLeast);
      result.store(kX, i);
    });
  });
}

}  // namespace etsim::kernels::et
