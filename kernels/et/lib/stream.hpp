// Products of quantised weights that are bound by DRAM: each hart prefetches its own run of rows, a little
// ahead of their use.
//
// A line of stack would cost every hart a miss, so little is kept between two rows, and the rest is worked
// out again from the arguments.
#pragma once

#include "kernels/et/lib/harts.hpp"
#include "kernels/et/lib/math.hpp"
#include "kernels/et/lib/nibble_rows.hpp"
#include "kernels/et/lib/prefetch.hpp"
#include "kernels/et/lib/shire_barrier.hpp"
#include "kernels/stream_arguments.hpp"

namespace etsim::kernels::et::stream {

// Enough to keep DRAM busy. More would fill the L3's queues, and hold up the hits behind them.
inline constexpr uint64_t kRequestsPerMinion = 3;

// Contiguous rows, each with a partner that lies a whole number of cache lines away.
struct RowPairs {
  uint64_t first;
  uint64_t row_bytes;
  uint64_t to_partner;
  uint32_t count;
};

// About half a matrix. Rows 32 apart are equally aligned whatever their length.
ETSIM_INLINE uint32_t partner_distance(const Tensor& weights) {
  return static_cast<uint32_t>(weights.ne[1]) / 64 * 32;
}

// Up to 63 rows in the middle belong to both halves.
ETSIM_INLINE RowPairs halves_of(const Tensor& weights) {
  const uint32_t distance = partner_distance(weights);
  return {weights.data, weights.nb[1], distance * weights.nb[1],
          static_cast<uint32_t>(weights.ne[1]) - distance};
}

struct Span {
  uint32_t begin;
  uint32_t end;
};

ETSIM_INLINE Span part_of(Span whole, uint32_t part, uint32_t parts) {
  const uint32_t each = (whole.end - whole.begin) / parts;
  const uint32_t rest = whole.end - whole.begin - each * parts;
  const uint32_t begin = whole.begin + part * each + smaller(part, rest);
  return {begin, begin + each + (part < rest ? 1 : 0)};
}

// A shire's share is one run, so that its lines spread evenly over the sets of its L2.
ETSIM_INLINE Span share_of_shire(const void* environment, uint32_t items) {
  const Team team = team_of(environment);
  if (team.size == 0) return {};
  if (team.size == kShires * kHartsPerShire) [[likely]] {
    return part_of({0, items}, team.rank % kShires, kShires);
  }
  const uint32_t shires = team.size / kHartsPerShire;
  return part_of({0, items}, team.rank % shires, shires);
}

// The scratchpad holds a mailbox for each minion, and then x, which the weights would push out of the L2.
ETSIM_INLINE uint64_t staged_offset(const Tensor& x, uint32_t column) {
  return kMailboxBytes + column * staged_column_bytes(x.ne[0]);
}

ETSIM_INLINE uint64_t staged_column(const Tensor& x, uint32_t column) {
  return kOwnScratchpad + staged_offset(x, column) + x.row_address(column, 0, 0) % kLineBytes;
}

// Every hart of a shire calls this, and returns when the whole of x is there.
ETSIM_INLINE void stage_columns(const Tensor& x) {
  constexpr uint64_t kPieceLines = 4;
  for (uint32_t column = 0; hart_id() % 2 == 0 && column < x.ne[1]; ++column) {
    const uint64_t first = x.row_address(column, 0, 0);
    const uint64_t lines = (first % kLineBytes + x.ne[0] * sizeof(float) + kLineBytes - 1) / kLineBytes;
    for (uint64_t line = place_in_shire() * kPieceLines; line < lines;
         line += kMinionsPerShire * kPieceLines) {
      copy_to_scratchpad(first + line * kLineBytes, staged_offset(x, column) / kLineBytes + line,
                         smaller(lines - line, kPieceLines));
    }
  }
  await_scratchpad_copies();
  meet_shire(0);
}

// The bytes of the first rows that a hart has yet to ask for.
class Stream {
 public:
  ETSIM_INLINE Stream(uint64_t begin, uint64_t end) : asked_(begin & -kLineBytes), end_(end) {}

  // Leaves the sums of these blocks in the kRowSums. `row` and `x` are where block 0 lies.
  template <class Layout>
  ETSIM_INLINE void multiply(uint64_t row, uint64_t to_partner, uint64_t x, Span blocks) {
    constexpr uint64_t kBytesOfX = Layout::kFormat.elements * sizeof(float);
    const uint64_t first = row + uint64_t{blocks.begin} * Layout::kFormat.bytes;
    multiply_two_rows(Layout{},
                      {first, first + to_partner, x + blocks.begin * kBytesOfX, x + blocks.end * kBytesOfX},
                      [this](const Cursor& cursor) { keep_ahead_of<InNibbles<Layout>>(cursor); });
  }

 private:
  // What a hart has asked for last is computed while DRAM is idle, and nibbles take long for each byte.
  template <bool kIsShort>
  ETSIM_INLINE void keep_ahead_of(const Cursor& cursor) {
    constexpr uint64_t kLeadBytes = kIsShort ? 256 : 640;
    if (smaller(cursor.first_row + kLeadBytes, end_) <= asked_) return;
    // 16 lines lie in 16 channels. With fewer, harts that run in step are more often at the same ones.
    constexpr uint64_t kLines = kIsShort ? 8 : kMostLinesAtOnce;
    const uint64_t lines = smaller((end_ - asked_ + kLineBytes - 1) / kLineBytes, kLines);
    prefetch_lines(asked_, lines);
    prefetch_lines(asked_ + (cursor.second_row - cursor.first_row), lines);
    asked_ += lines * kLineBytes;
  }

  uint64_t asked_;
  uint64_t end_;
};

template <class Layout>
ETSIM_INLINE uint32_t blocks_of(const Tensor& x) {
  return static_cast<uint32_t>(x.ne[0]) / Layout::kFormat.elements;
}

// Calls `finish(pair, column)` on one hart for each of `pairs_of()` and each column, with their sums in the
// kRowSums.
template <class Layout, class PairsOf, class Finish>
ETSIM_INLINE int stream_pairs(const Tensor& x, const void* environment, PairsOf pairs_of, Finish finish) {
  const Span of_shire = share_of_shire(environment, pairs_of().count * x.ne[1]);
  if (of_shire.begin == of_shire.end) return kDone;
  const Span items = part_of(of_shire, place_in_shire(), kHartsPerShire);
  limit_requests(kRequestsPerMinion);
  stage_columns(x);
  if (items.begin == items.end) return kDone;

  const auto row_of_item = [&](uint32_t item) {
    return pairs_of().first +
           (x.ne[1] == 1 ? item : item / static_cast<uint32_t>(x.ne[1])) * pairs_of().row_bytes;
  };
  prepare_lane_numbers();
  Stream stream(row_of_item(items.begin), row_of_item(items.end - 1) + pairs_of().row_bytes);
  for (uint32_t item = items.begin; item < items.end; ++item) {
    forget_arguments();
    const uint32_t column = x.ne[1] == 1 ? 0 : wrap(item, x.ne[1]);
    stream.multiply<Layout>(row_of_item(item), pairs_of().to_partner, staged_column(x, column),
                            {0, blocks_of<Layout>(x)});
    forget_arguments();
    finish(x.ne[1] == 1 ? item : item / static_cast<uint32_t>(x.ne[1]), column);
  }
  return kDone;
}

// One hart's part of a pair's sums, where several share its rows.
struct Sums {
  float first;
  float second;
};

ETSIM_INLINE Sums exchange(uint64_t mailbox, Sums sums) {
  return __builtin_bit_cast(Sums, swap_globally(mailbox, __builtin_bit_cast(uint64_t, sums)));
}

// Writes the sums of a pair from `halves_of`, plus the bias if there is one.
ETSIM_INLINE void write_pair(const MulMatArguments& arguments, uint32_t pair, uint32_t column, float first,
                             float second) {
  const RowIndex index{column, 0, 0};
  const uint32_t distance = partner_distance(arguments.weights);
  if (arguments.bias.present()) {
    const Row bias = row_of(arguments.bias, repeated(arguments.bias, index)).from(pair);
    if (pair < distance) first += read<float>(bias.address);
    second += read<float>(bias.from(distance).address);
  }
  const Row result = row_of(arguments.result, index).from(pair);
  if (pair < distance) write_globally(result.address, first);
  write_globally(result.from(distance).address, second);
}

}  // namespace etsim::kernels::et::stream
