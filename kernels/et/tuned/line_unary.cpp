// SiLU or GELU, by whole lines.
#include "kernels/arguments.hpp"
#include "kernels/et/lib/line_activation.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  return on_workers<UnaryArguments>(params, env, [](const auto& arguments, const void* environment) {
    share_lines(environment, arguments.x, [&](const Part& part) {
      const RowIndex index = row_index(arguments.x, part.row);
      const uint64_t x = first_line(arguments.x, index, part);
      prefetch_lines(x, part.units);
      const uint64_t result = first_line(arguments.result, index, part);
      arguments.function == kUnarySilu ? activate_batch<Silu>(x, part.units)
                                       : activate_batch<Gelu>(x, part.units);
      send_batch<LowBatch>(result, part.units);
    });
  });
}

}  // namespace etsim::kernels::et
