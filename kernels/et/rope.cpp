// Rotary position embedding, one hart to a head.
#include "kernels/et/lib/rope.hpp"
#include "kernels/et/lib/harts.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const RopeArguments*>(params);
  if (!is_supported(arguments)) return kUnsupported;
  return share_rows(env, arguments.x, [&arguments](RowIndex head) {
    Rotation(arguments, head, StoredHead{row_of(arguments.x, head)})
        .write(Output(row_of(arguments.result, head), arguments.x.ne[0]));
  });
}

}  // namespace etsim::kernels::et
