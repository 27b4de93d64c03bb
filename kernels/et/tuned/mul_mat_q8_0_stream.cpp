// The product of one contiguous Q8_0 matrix and a few columns, plus a bias.
#include "kernels/et/lib/q8_stream.hpp"

namespace etsim::kernels::et::q8 {

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const MulMatArguments*>(params);
  return stream_pairs(
      arguments.x, env, [&] { return halves_of(arguments.weights); },
      [&](uint32_t pair, uint32_t column) {
        write_pair(arguments, pair, column, sum_of_lanes(kRowSum<0>), sum_of_lanes(kRowSum<1>));
      });
}

}  // namespace etsim::kernels::et::q8
