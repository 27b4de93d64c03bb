// LayerNorm without weights, with each row spread over up to 32 minions of a shire.
#include "kernels/arguments.hpp"
#include "kernels/et/lib/row_group.hpp"

namespace etsim::kernels::et {
namespace {

constexpr Vector<0> kSum;
constexpr Vector<1> kSquares;
constexpr Vector<18> kRoughMean;

// The mean is kept in two parts, since one float loses the digits that matter when it dwarfs the deviation.
void normalise(const LayerNormArguments& arguments, const Part& part, RowGroup& group) {
  const RowIndex index = row_index(arguments.x, part.row);
  const uint64_t x = first_line(arguments.x, index, part);
  prefetch(x, x + part.units * kLineBytes);
  const uint64_t result = first_line(arguments.result, index, part);
  const float share = reciprocal(static_cast<float>(static_cast<int32_t>(arguments.x.ne[0])));
  const float eps = arguments.eps;

  broadcast(kSum, 0);
  for_each_batch(part.units, [&](uint64_t offset, int32_t lines) {
    load_batch<LowBatch>(x + offset, lines);
    each_of_lines<LowBatch>(lines, []<int>(auto value) { add(kSum, kSum, value); });
  });
  broadcast(kRoughMean, group.sum(kSum) * share);
  const auto load_centred = [&](uint64_t offset, int32_t lines) {
    load_batch<LowBatch>(x + offset, lines);
    LowBatch::each([]<int>(auto value) { subtract(value, value, kRoughMean); });
  };

  broadcast(kSum, 0);
  broadcast(kSquares, 0);
  for_each_batch(part.units, [&](uint64_t offset, int32_t lines) {
    load_centred(offset, lines);
    each_of_lines<LowBatch>(lines, []<int>(auto value) {
      add(kSum, kSum, value);
      multiply_add(kSquares, value, value, kSquares);
    });
  });
  const float rest = group.sum(kSum) * share;
  const float variance = group.sum(kSquares) * share - rest * rest;

  constexpr auto kRestOfMean = kSum;
  constexpr auto kScale = kSquares;
  broadcast(kRestOfMean, rest);
  broadcast(kScale, reciprocal_square_root((variance < 0 ? 0 : variance) + eps));
  for_each_batch(part.units, [&](uint64_t offset, int32_t lines) {
    load_centred(offset, lines);
    LowBatch::each([&]<int>(auto value) { subtract(value, value, kRestOfMean); });
    await_sent_lines();
    each_pair([&](auto value, auto scaled) { multiply(scaled, value, kScale); });
    send_batch<HighBatch>(result + offset, lines);
  });
}

}  // namespace

extern "C" int entry_point(void* params, void* env) {
  return on_workers<LayerNormArguments>(params, env, [](const auto& arguments, const void* environment) {
    share_among_groups(environment, arguments.x.rows(), lines_in_row(arguments.x), kBatchLines,
                       [&](const Part& part, RowGroup& group) { normalise(arguments, part, group); });
  });
}

}  // namespace etsim::kernels::et
