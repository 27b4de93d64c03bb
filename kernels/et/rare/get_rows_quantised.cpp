// GET_ROWS from a table in any format, with one hart to each block.
#include "kernels/et/lib/dequantise.hpp"
#include "kernels/et/lib/get_rows.hpp"
#include "kernels/et/lib/harts.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const GetRowsArguments*>(params);
  return visit_format(arguments.table.type, [&]<class Layout>(Layout) {
    constexpr int64_t kElements = Layout::kFormat.elements;
    return share_items(env, arguments.result.elements() / kElements, [&arguments](uint32_t item) {
      const uint32_t block = take_index(item, arguments.result.ne[0] / kElements);
      const RowIndex row = row_index(arguments.result, item);
      const Output result(row_of(arguments.result, row).from(block * kElements), kElements);
      for_each_eight<Layout>(chosen_row(arguments, row).from(block).address,
                             [&](auto weights, int first) { result.store(weights, first); });
    });
  });
}

}  // namespace etsim::kernels::et
