// The product of one short matrix in nibbles and one column, plus a bias. A row would keep one minion busy
// for longer than DRAM takes for the matrix, so all harts of a shire share its rows' depth.
#include "kernels/et/lib/stream_kernels.hpp"

namespace etsim::kernels::et::stream {
namespace {

ETSIM_INLINE uint64_t mailbox_of(uint32_t place) {
  return by_shire_number(kOwnScratchpad + place * (kMailboxBytes / kHartsPerShire));
}

template <class Layout>
ETSIM_INLINE int multiply_part(const MulMatArguments& arguments, uint32_t pair, uint32_t part,
                               uint32_t parts) {
  const RowPairs rows = halves_of(arguments.weights);
  const uint64_t row = rows.first + pair * rows.row_bytes;
  const Span blocks = part_of({0, blocks_of<Layout>(arguments.x)}, part, parts);
  Stream(row + uint64_t{blocks.begin} * Layout::kFormat.bytes,
         row + uint64_t{blocks.end} * Layout::kFormat.bytes)
      .multiply<Layout>(row, rows.to_partner, staged_column(arguments.x, 0), blocks);
  return kDone;
}

}  // namespace

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const MulMatArguments*>(params);
  if (arguments.x.rows() != 1) return kUnsupported;
  Span pairs = share_of_shire(env, halves_of(arguments.weights).count);
  if (pairs.begin == pairs.end) return kDone;
  limit_requests(kRequestsPerMinion);
  stage_columns(arguments.x);
  prepare_lane_numbers();
  while (true) {
    constexpr uint32_t kMostParts = 8;  // one hart collects them, one after the other
    const uint32_t count = smaller(pairs.end - pairs.begin, kHartsPerShire);
    const uint32_t parts = smaller(kHartsPerShire / count, kMostParts);
    const uint32_t part = place_in_shire() / count;
    const uint32_t pair = pairs.begin + place_in_shire() - part * count;
    if (part < parts) {
      in_nibbles(arguments.weights.type,
                 [&]<class Layout>(Layout) { return multiply_part<Layout>(arguments, pair, part, parts); });
      exchange(mailbox_of(place_in_shire()), {sum_of_lanes(kRowSum<0>), sum_of_lanes(kRowSum<1>)});
    }
    meet_shire(0);
    if (part == 0) {
      Sums total{};
      for (uint32_t other = 0; other < parts; ++other) {
        const Sums sums = exchange(mailbox_of(place_in_shire() + other * count), {});
        total = {total.first + sums.first, total.second + sums.second};
      }
      write_pair(arguments, pair, 0, total.first, total.second);
    }
    pairs.begin += count;
    if (pairs.begin == pairs.end) return kDone;
    meet_shire(0);
  }
}

}  // namespace etsim::kernels::et::stream
