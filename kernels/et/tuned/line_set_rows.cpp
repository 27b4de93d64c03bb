// SET_ROWS into an F16 table, 16 elements at a time.
#include "kernels/arguments.hpp"
#include "kernels/et/lib/lines.hpp"
#include "kernels/et/lib/row_table.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  return on_workers<SetRowsArguments>(params, env, [](const auto& arguments, const void* environment) {
    share_lines<1>(environment, arguments.rows, [&](const Part& part) {
      constexpr Vector<0> kFirst;
      constexpr Vector<1> kSecond;
      const RowIndex index = row_index(arguments.rows, part.row);
      const uint64_t source = first_line(arguments.rows, index, part);
      load_words(kFirst, source);
      load_words<kWindowBytes>(kSecond, source);
      const uint64_t row = indexed_row(arguments.table, arguments.indices, index).address;
      send_as_halves(kFirst, kSecond, row + part.first * kWindowBytes);
    });
  });
}

}  // namespace etsim::kernels::et
