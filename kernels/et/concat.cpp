// CONCAT, split evenly over the rows of all dimensions.
#include "kernels/et/lib/concat.hpp"
#include "kernels/et/lib/blocks.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const ConcatArguments*>(params);
  return share_blocks<1>(env, arguments.result,
                         [&arguments](const Chunk& chunk, const Output<>& output, int64_t at) {
                           concatenate(arguments, chunk, output, at);
                         });
}

}  // namespace etsim::kernels::et
