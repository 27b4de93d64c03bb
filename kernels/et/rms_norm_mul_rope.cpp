// RMS norm times weights, then rotary position embedding, one hart to a head.
#include "kernels/et/lib/harts.hpp"
#include "kernels/et/lib/normalised_head.hpp"
#include "kernels/et/lib/rope.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const NormRopeArguments*>(params);
  if (!is_supported(arguments.rope)) return kUnsupported;
  return share_rows(env, arguments.norm.x, [&arguments](RowIndex head) {
    const Rotation rotation(arguments.rope, head, NormalisedHead::of(arguments.norm, head));
    rotation.write(Output(row_of(arguments.rope.result, head), arguments.norm.x.ne[0]));
  });
}

}  // namespace etsim::kernels::et
