// ADD, SUB and MUL, by whole lines. The second operand's rows are as long as the first's.
#include "kernels/arguments.hpp"
#include "kernels/et/lib/lines.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  return on_workers<ElementMapArguments>(params, env, [](const auto& arguments, const void* environment) {
    share_lines(environment, arguments.a, [&](const Part& part) {
      const RowIndex index = row_index(arguments.a, part.row);
      const uint64_t a = first_line(arguments.a, index, part);
      prefetch_lines(a, part.units);
      const uint64_t b = first_line(arguments.b, repeated(arguments.b, index), part);
      prefetch_lines(b, part.units);
      const uint64_t result = first_line(arguments.result, index, part);
      const int32_t op = arguments.result.op;
      load_batch<HighBatch>(a, part.units);
      await_sent_lines();
      load_batch<LowBatch>(b, part.units);
      switch (op) {
        case kOpAdd: each_pair([](auto low, auto high) { add(low, high, low); }); break;
        case kOpSub: each_pair([](auto low, auto high) { subtract(low, high, low); }); break;
        default: each_pair([](auto low, auto high) { multiply(low, high, low); }); break;
      }
      send_batch<LowBatch>(result, part.units);
    });
  });
}

}  // namespace etsim::kernels::et
