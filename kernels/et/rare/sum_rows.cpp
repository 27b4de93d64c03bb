// The sum of each row, one hart to a row.
#include "kernels/arguments.hpp"
#include "kernels/et/lib/harts.hpp"
#include "kernels/et/lib/math.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const SumRowsArguments*>(params);
  return share_rows(env, arguments.x, [&arguments](RowIndex index) {
    constexpr Vector<0> kSum;
    constexpr Vector<1> kX;
    const Row x = row_of(arguments.x, index);
    broadcast(kSum, 0);
    for_each_vector(arguments.x.ne[0], [&](int64_t i) {
      load(kX, x, i);
      add(kSum, kSum, kX);
    });
    write_globally(row_of(arguments.result, index).address, sum_of_lanes(kSum));
  });
}

}  // namespace etsim::kernels::et
