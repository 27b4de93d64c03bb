// A short convolution of each channel over the tokens. The lanes are channels.
#include "kernels/arguments.hpp"
#include "kernels/et/lib/harts.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const SsmConvArguments*>(params);
  return share_chunks<kFloatsPerLine>(env, arguments.result, [&arguments](const Chunk& chunk) {
    constexpr Vector<0> kSum;
    constexpr Vector<1> kX;
    constexpr Vector<2> kWeights;
    const Tensor& x = arguments.x;
    const Tensor& weights = arguments.weights;
    const Output result(row_of(arguments.result, chunk), chunk.count);
    for_each_vector(chunk.count, [&](int64_t i) {
      const uint64_t window = x.row_address(chunk.first + i, chunk.row.i2, 0) + chunk.row.i1 * x.nb[0];
      const uint64_t taps = weights.row_address(chunk.first + i, 0, 0);
      broadcast(kSum, 0);
      for (int64_t tap = 0; tap < weights.ne[0]; ++tap) {
        load(kX, Row{window + tap * x.nb[0], x.nb[1]}, 0);
        load(kWeights, Row{taps + tap * weights.nb[0], weights.nb[1]}, 0);
        multiply_add(kSum, kX, kWeights, kSum);
      }
      result.store(kSum, i);
    });
  });
}

}  // namespace etsim::kernels::et
