// Rotary position embedding straight into an F16 cache, one hart to a head.
#include "kernels/et/lib/harts.hpp"
#include "kernels/et/lib/rope.hpp"
#include "kernels/et/lib/row_table.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const RopeSetRowsArguments*>(params);
  if (!is_supported(arguments.rope)) return kUnsupported;
  return share_rows(env, arguments.rope.x, [&arguments](RowIndex head) {
    const int64_t length = arguments.rope.x.ne[0];
    const Row token = indexed_row(arguments.table, arguments.indices, RowIndex{head.i2, 0, 0});
    Rotation(arguments.rope, head, StoredHead{row_of(arguments.rope.x, head)})
        .write(Output<Type::f16>(token.from(head.i1 * length), length));
  });
}

}  // namespace etsim::kernels::et
