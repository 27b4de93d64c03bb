// GET_ROWS from an F32 table, by whole lines.
#include "kernels/et/lib/get_rows.hpp"
#include "kernels/et/lib/lines.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  return on_workers<GetRowsArguments>(params, env, [](const auto& arguments, const void* environment) {
    share_lines(environment, arguments.result, [&](const Part& part) {
      const RowIndex index = row_index(arguments.result, part.row);
      copy_batch(chosen_row(arguments, index).address + part.first * kLineBytes,
                 first_line(arguments.result, index, part), part.units);
    });
  });
}

}  // namespace etsim::kernels::et
