// SwiGLU or GeGLU, by whole lines.
#include "kernels/arguments.hpp"
#include "kernels/et/lib/line_activation.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  return on_workers<GluArguments>(params, env, [](const auto& arguments, const void* environment) {
    share_lines(environment, arguments.result, [&](const Part& part) {
      const RowIndex index = row_index(arguments.result, part.row);
      uint64_t gate = first_line(arguments.gate, index, part);
      uint64_t value = gate;
      if (arguments.value.present()) {
        value = first_line(arguments.value, index, part);
      } else {
        (arguments.swapped != 0 ? gate : value) += arguments.result.ne[0] * sizeof(float);
      }
      prefetch_lines(gate, part.units);
      prefetch_lines(value, part.units);
      const uint64_t result = first_line(arguments.result, index, part);
      arguments.variant == kSwiGlu ? activate_batch<Silu>(gate, part.units)
                                   : activate_batch<Gelu>(gate, part.units);
      load_batch<HighBatch>(value, part.units);
      each_pair([](auto low, auto high) { multiply(low, low, high); });
      send_batch<LowBatch>(result, part.units);
    });
  });
}

}  // namespace etsim::kernels::et
