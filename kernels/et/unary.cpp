// GELU or SiLU of each element.
#include "kernels/arguments.hpp"
#include "kernels/et/lib/activation.hpp"
#include "kernels/et/lib/harts.hpp"

namespace etsim::kernels::et {
namespace {

template <class Activation>
int activate(const UnaryArguments& arguments, const void* environment) {
  return share_chunks(environment, arguments.result, [&arguments](const Chunk& chunk) {
    constexpr Vector<2> kX;
    constexpr Vector<3> kFactor;
    const Row x = row_of(arguments.x, chunk);
    const Output result(row_of(arguments.result, chunk), chunk.count);
    Activation::prepare();
    for_each_vector(chunk.count, [&](int64_t i) {
      load(kX, x, i);
      Activation::find_factor(kFactor, kX);
      multiply(kX, kX, kFactor);
      result.store(kX, i);
    });
  });
}

}  // namespace

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const UnaryArguments*>(params);
  switch (arguments.function) {
    case kUnaryGelu: return activate<Gelu>(arguments, env);
    case kUnarySilu: return activate<Silu>(arguments, env);
    default: return kUnsupported;
  }
}

}  // namespace etsim::kernels::et
