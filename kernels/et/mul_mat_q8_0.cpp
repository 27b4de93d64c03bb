// The product of Q8_0 weights and F32 columns.
//
// A hart takes two rows at once. They lie 16 rows apart, so that they are equally aligned whatever their
// length.
#include "kernels/et/lib/mul_mat.hpp"
#include "kernels/et/lib/q8_rows.hpp"

namespace etsim::kernels::et {
namespace {

constexpr uint32_t kPartnerDistance = 16;
constexpr uint32_t kTileRows = 2 * kPartnerDistance;

ETSIM_INLINE uint32_t pairs_per_column(const Tensor& result) {
  const auto rows = static_cast<uint32_t>(result.ne[0]);
  return rows / kTileRows * kPartnerDistance + smaller(rows % kTileRows, kPartnerDistance);
}

void multiply_pair(const MulMatArguments& arguments, uint32_t item) {
  const uint32_t pair = take_index(item, pairs_per_column(arguments.result));
  const RowIndex column = row_index(arguments.result, item);
  const uint32_t row = pair / kPartnerDistance * kTileRows + pair % kPartnerDistance;
  // A row with no partner stands in for it.
  const uint32_t distance = row + kPartnerDistance < arguments.result.ne[0] ? kPartnerDistance : 0;
  const uint64_t weights = weight_row_address(arguments, row, column);
  const uint64_t x = row_of(arguments.x, column).address;
  const Row result = row_of(arguments.result, column).from(row);

  stream::multiply_two_rows(
      q8_0{},
      {weights, weights + distance * arguments.weights.nb[1], x, x + arguments.x.ne[0] * sizeof(float)},
      [](const stream::Cursor&) {});
  write_globally(result.address, sum_of_lanes(stream::kRowSum<0>));
  if (distance != 0) write_globally(result.from(distance).address, sum_of_lanes(stream::kRowSum<1>));
}

}  // namespace

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const MulMatArguments*>(params);
  if (arguments.bias.present()) return kUnsupported;
  return share_items(env, arguments.result.rows() * pairs_per_column(arguments.result),
                     [&arguments](uint32_t item) { multiply_pair(arguments, item); });
}

}  // namespace etsim::kernels::et
