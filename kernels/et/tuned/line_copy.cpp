// CONT and CPY of dense F32 rows into a contiguous result, by whole lines.
#include "kernels/arguments.hpp"
#include "kernels/et/lib/lines.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  return on_workers<CopyArguments>(params, env, [](const auto& arguments, const void* environment) {
    share_lines(environment, arguments.x, [&](const Part& part) {
      const uint64_t line = uint64_t{part.row} * lines_in_row(arguments.x) + part.first;
      copy_batch(first_line(arguments.x, row_index(arguments.x, part.row), part),
                 arguments.result.data + line * kLineBytes, part.units);
    });
  });
}

}  // namespace etsim::kernels::et
