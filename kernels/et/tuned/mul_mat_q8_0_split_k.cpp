// The product of one contiguous Q8_0 matrix and one column, plus a bias. Each hart of a minion takes half of
// K.
#include "kernels/et/lib/stream.hpp"
#include "kernels/et/lib/two_hart_norm.hpp"

namespace etsim::kernels::et::stream {

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const MulMatArguments*>(params);
  if (arguments.x.rows() != 1) return kUnsupported;
  const Span of_shire = share_of_shire(env, halves_of(arguments.weights).count);
  if (of_shire.begin == of_shire.end) return kDone;
  const uint32_t minion = hart_id() / 2 % kMinionsPerShire;
  const Span pairs = part_of(of_shire, minion, kMinionsPerShire);
  limit_requests(kRequestsPerMinion);
  stage_columns(arguments.x);
  prepare_lane_numbers();
  for (uint32_t pair = pairs.begin; pair < pairs.end; ++pair) {
    forget_arguments();
    const RowPairs rows = halves_of(arguments.weights);
    const uint64_t row = rows.first + pair * rows.row_bytes;
    const Span blocks = part_of({0, blocks_of<q8_0>(arguments.x)}, hart_id() % 2, 2);
    Stream(row + uint64_t{blocks.begin} * kQ8BlockBytes, row + uint64_t{blocks.end} * kQ8BlockBytes)
        .multiply<q8_0>(row, rows.to_partner, staged_column(arguments.x, 0), blocks);
    forget_arguments();
    const uint64_t mailbox = by_shire_number(kOwnScratchpad + minion * kLineBytes);
    const Sums own{sum_of_lanes(kRowSum<0>), sum_of_lanes(kRowSum<1>)};
    if (hart_id() % 2 == 1) {
      if (pair != pairs.begin) SiblingLink::await();
      exchange(mailbox, own);
      SiblingLink::signal();
      continue;
    }
    SiblingLink::await();
    const Sums other = exchange(mailbox, {});
    if (pair + 1 != pairs.end) SiblingLink::signal();
    write_pair(arguments, pair, 0, own.first + other.first, own.second + other.second);
  }
  return kDone;
}

}  // namespace etsim::kernels::et::stream
