// GET_ROWS with one hart to a row, to measure what the split gains.
#include "kernels/et/lib/get_rows.hpp"
#include "kernels/et/lib/harts.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const GetRowsArguments*>(params);
  return share_rows(env, arguments.result, [&arguments](RowIndex row) {
    get_chunk(arguments, {row, 0, arguments.result.ne[0]});
  });
}

}  // namespace etsim::kernels::et
