// SET_ROWS of a list of single elements into an F16 table, as for a transposed V cache.
#include "kernels/arguments.hpp"
#include "kernels/et/lib/harts.hpp"

namespace etsim::kernels::et {

extern "C" [[gnu::flatten]] int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const SetRowsArguments*>(params);
  constexpr Vector<0> kValue;
  const Team team = team_of(env);
  const uint32_t count = arguments.rows.ne[1];
  if (team.rank >= count) return kDone;
  const Row values{arguments.rows.data, arguments.rows.nb[1]};
  const Row indices{arguments.indices.data, arguments.indices.nb[0]};
  const Row table{arguments.table.data, arguments.table.nb[1]};
  for (uint32_t element = team.rank; element < count; element += team.size) {
    // The host has checked the index against the table, so its low word is all of it.
    const auto index = read<uint32_t>(indices.from(element).address);
    broadcast(kValue, read<float>(values.from(element).address));
    float_to_half(kValue, kValue);
    const auto half = __builtin_bit_cast(uint32_t, lane<0>(kValue));
    asm volatile("shg %0, (%1)" : : "r"(half), "r"(table.from(index).address));
  }
  return kDone;
}

}  // namespace etsim::kernels::et
