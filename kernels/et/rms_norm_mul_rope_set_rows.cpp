// RMS norm times weights, then rotary position embedding straight into an F16 cache, one hart to a head.
#include "kernels/et/lib/harts.hpp"
#include "kernels/et/lib/normalised_head.hpp"
#include "kernels/et/lib/rope.hpp"
#include "kernels/et/lib/row_table.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const NormRopeSetRowsArguments*>(params);
  if (!is_supported(arguments.store.rope)) return kUnsupported;
  return share_rows(env, arguments.norm.x, [&arguments](RowIndex head) {
    const RopeSetRowsArguments& store = arguments.store;
    const int64_t length = arguments.norm.x.ne[0];
    const Rotation rotation(store.rope, head, NormalisedHead::of(arguments.norm, head));
    const Row token = indexed_row(store.table, store.indices, RowIndex{head.i2, 0, 0});
    rotation.write(Output<Type::f16>(token.from(head.i1 * length), length));
  });
}

}  // namespace etsim::kernels::et
