// CONCAT with one hart to a matrix, to measure what the split gains.
#include "kernels/et/lib/blocks.hpp"
#include "kernels/et/lib/concat.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const ConcatArguments*>(params);
  return share_items(env, arguments.result.ne[2] * arguments.result.ne[3], [&arguments](uint32_t matrix) {
    const auto size = static_cast<uint32_t>(arguments.result.ne[0] * arguments.result.ne[1]);
    for_each_chunk(arguments.result, {matrix * size, size},
                   [&arguments](const Chunk& chunk, const Output<>& output, int64_t at) {
                     concatenate(arguments, chunk, output, at);
                   });
  });
}

}  // namespace etsim::kernels::et
