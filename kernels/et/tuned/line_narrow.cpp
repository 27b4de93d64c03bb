// CONT and CPY of dense F32 rows into a contiguous F16 result, 16 elements at a time.
#include "kernels/arguments.hpp"
#include "kernels/et/lib/lines.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  return on_workers<CopyArguments>(params, env, [](const auto& arguments, const void* environment) {
    share_lines(environment, arguments.x, [&](const Part& part) {
      constexpr Vector<0> kFirst;
      constexpr Vector<1> kSecond;
      const uint64_t source = first_line(arguments.x, row_index(arguments.x, part.row), part);
      const uint64_t first = uint64_t{part.row} * lines_in_row(arguments.x) + part.first;
      prefetch_lines(source, part.units);
      for (int32_t line = 0; line < part.units; ++line) {
        load_words(kFirst, source + line * kLineBytes);
        load_words<kWindowBytes>(kSecond, source + line * kLineBytes);
        send_as_halves(kFirst, kSecond, arguments.result.data + (first + line) * kWindowBytes);
      }
    });
  });
}

}  // namespace etsim::kernels::et
