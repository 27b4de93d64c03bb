// The streaming kernels, for any quantised format. The matrices are contiguous.
#pragma once

#include "kernels/et/lib/activation.hpp"
#include "kernels/et/lib/stream.hpp"
#include "kernels/et/lib/two_hart_norm.hpp"

namespace etsim::kernels::et::stream {

// The product of one matrix and a few columns, plus a bias.
template <class Layout>
ETSIM_INLINE int product(const MulMatArguments& arguments, const void* env) {
  return stream_pairs<Layout>(
      arguments.x, env, [&] { return halves_of(arguments.weights); },
      [&](uint32_t pair, uint32_t column) {
        write_pair(arguments, pair, column, sum_of_lanes(kRowSum<0>), sum_of_lanes(kRowSum<1>));
      });
}

template <class Activation>
ETSIM_INLINE float activation_factor(float gate) {
  constexpr Vector<2> kGate;
  constexpr Vector<3> kFactor;
  Activation::prepare();
  broadcast(kGate, gate);
  Activation::find_factor(kFactor, kGate);
  return lane<0>(kFactor);
}

// activation(gate x) * (up x), for two matrices and a few columns.
template <class Layout>
ETSIM_INLINE int gate_and_up(const GateUpArguments& arguments, const void* env) {
  const auto pairs_of = [&]() -> RowPairs {
    const Tensor& gate = arguments.gate;
    return {gate.data, gate.nb[1], arguments.up.data - gate.data, static_cast<uint32_t>(gate.ne[1])};
  };
  return stream_pairs<Layout>(arguments.x, env, pairs_of, [&](uint32_t row, uint32_t column) {
    const float gate = sum_of_lanes(kRowSum<0>);
    const float up = sum_of_lanes(kRowSum<1>);
    const float factor =
        arguments.variant == kGeGlu ? activation_factor<Gelu>(gate) : activation_factor<Silu>(gate);
    write_globally(row_of(arguments.result, RowIndex{column, 0, 0}).from(row).address, up * gate * factor);
  });
}

struct Sums {
  float first;
  float second;
};

ETSIM_INLINE Sums exchange(uint64_t mailbox, Sums sums) {
  return __builtin_bit_cast(Sums, swap_globally(mailbox, __builtin_bit_cast(uint64_t, sums)));
}

// The product of one matrix and one column, plus a bias. Each hart of a minion takes half of the depth.
template <class Layout>
ETSIM_INLINE int product_in_halves(const MulMatArguments& arguments, const void* env) {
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
    const Span blocks = part_of({0, blocks_of<Layout>(arguments.x)}, hart_id() % 2, 2);
    Stream(row + uint64_t{blocks.begin} * Layout::kFormat.bytes,
           row + uint64_t{blocks.end} * Layout::kFormat.bytes)
        .multiply<Layout>(row, rows.to_partner, staged_column(arguments.x, 0), blocks);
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

// Returns `kernel(layout)`.
template <class Kernel>
ETSIM_INLINE int in_nibbles(Type type, Kernel kernel) {
  return visit_format(type, [&]<class Layout>(Layout layout) {
    if constexpr (InNibbles<Layout>) return kernel(layout);
    return kUnsupported;
  });
}

}  // namespace etsim::kernels::et::stream
