// The gated delta net. The rows of a state do not depend on each other, so a hart takes one through all
// tokens.
#include "kernels/arguments.hpp"
#include "kernels/et/lib/harts.hpp"
#include "kernels/et/lib/math.hpp"
#include "kernels/et/lib/prefetch.hpp"

namespace etsim::kernels::et {
namespace {

constexpr Vector<0> kSum;
constexpr Vector<1> kState;
constexpr Vector<2> kOther;
constexpr Vector<3> kDecay;
constexpr Vector<4> kDelta;

ETSIM_INLINE float product(Row a, Row b, int64_t count) {
  broadcast(kSum, 0);
  for_each_vector(count, [&](int64_t i) {
    load(kState, a, i);
    load(kOther, b, i);
    multiply_add(kSum, kState, kOther, kSum);
  });
  return sum_of_lanes(kSum);
}

ETSIM_INLINE void follow_row(const DeltaNetArguments& arguments, uint32_t row) {
  const Tensor& v = arguments.v;
  const int64_t size = v.ne[0];
  float between_tokens[kMaxDeltaHead];  // a hart cannot read back all that it has written to the result
  const auto kept = reinterpret_cast<uint64_t>(between_tokens);
  const Output new_state(Row{arguments.new_row(row), sizeof(float)}, size);
  Row state{arguments.old_row(row), sizeof(float)};
  prefetch(state.address, state.from(size).address);
  const uint32_t element = take_index(row, size);
  const uint32_t head = take_index(row, v.ne[1]);
  for (RowIndex at{head, 0, row}; at.i2 < v.ne[2]; ++at.i2) {
    const Row q = row_of(arguments.q, repeated(arguments.q, at));
    const Row k = row_of(arguments.k, repeated(arguments.k, at));
    broadcast(kDecay, read<float>(row_of(arguments.gate, at).address));
    exponentiate(kDecay, 0);
    const float recalled = product(state, k, size) * lane<0>(kDecay);
    const float beta = read<float>(row_of(arguments.beta, at).address);
    broadcast(kDelta, beta * (read<float>(row_of(v, at).from(element).address) - recalled));
    broadcast(kSum, 0);
    for_each_vector(size, [&](int64_t i) {
      load(kState, state, i);
      load(kOther, k, i);
      multiply(kState, kState, kDecay);
      multiply_add(kState, kOther, kDelta, kState);
      load(kOther, q, i);
      multiply_add(kSum, kState, kOther, kSum);
      at.i2 + 1 == v.ne[2] ? new_state.store(kState, i) : store_words(kState, kept + i * sizeof(float));
    });
    write_globally(arguments.output(element, head, at.i2, at.i3), arguments.scale * sum_of_lanes(kSum));
    state.address = kept;
  }
  await_prefetches();
  asm volatile("" : : "m"(between_tokens));
}

}  // namespace

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const DeltaNetArguments*>(params);
  const Tensor& v = arguments.v;
  return share_items(env, v.ne[0] * v.ne[1] * v.ne[3],
                     [&arguments](uint32_t row) { follow_row(arguments, row); });
}

}  // namespace etsim::kernels::et
