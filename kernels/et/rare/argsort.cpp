// The order of each row. A hart to each element counts those that come before it.
#include "kernels/arguments.hpp"
#include "kernels/et/lib/harts.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const ArgsortArguments*>(params);
  return share_items(env, arguments.x.elements(), [&arguments](uint32_t item) {
    const uint32_t own = take_index(item, arguments.x.ne[0]);
    const RowIndex index = row_index(arguments.x, item);
    const Row x = row_of(arguments.x, index);
    const auto key_of = [&](uint32_t i) {
      return uint64_t{sorting_key(read<uint32_t>(x.from(i).address), arguments.descending != 0)} << 32 | i;
    };
    const uint64_t key = key_of(own);
    uint32_t place = 0;
    for (uint32_t i = 0; i < arguments.x.ne[0]; ++i) place += key_of(i) < key ? 1 : 0;
    write_globally(row_of(arguments.result, index).from(place).address, __builtin_bit_cast(float, own));
  });
}

}  // namespace etsim::kernels::et
