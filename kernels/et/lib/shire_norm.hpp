// RMS norm times weights, with each row spread over up to 32 minions of a shire.
//
// Nothing is written before the second pass, and each batch is read before it is written, so the sum and the
// result may take the place of any operand.
#pragma once

#include "kernels/et/lib/norm.hpp"
#include "kernels/et/lib/row_group.hpp"

namespace etsim::kernels::et {

// With `kAdds` the norm's input is first written, as the sum of `a` and `b`. Otherwise it is `a`.
template <bool kAdds>
ETSIM_INLINE void normalise_part(const NormMulArguments& norm, const Tensor& a, const Tensor& b,
                                 const Part& part, RowGroup& group) {
  constexpr Vector<0> kSquares;
  constexpr Vector<1> kMoreSquares;
  constexpr auto kScale = kSquares;

  const RowIndex index = row_index(a, part.row);
  const uint64_t bytes = part.units * kLineBytes;
  const auto fetch = [&](const Tensor& operand, RowIndex at) {
    const uint64_t address = first_line(operand, at, part);
    prefetch(address, address + bytes);
    return address;
  };
  const uint64_t x = fetch(a, index);
  const uint64_t addend = kAdds ? fetch(b, index) : 0;
  const uint64_t weights = fetch(norm.weights, repeated(norm.weights, index));
  const uint64_t result = first_line(norm.result, index, part);
  const uint64_t sum = kAdds ? first_line(norm.x, index, part) : result;
  const int64_t length = a.ne[0];
  const float eps = norm.eps;
  const auto lines_from = [&](uint64_t offset) {
    return static_cast<int32_t>((bytes - offset) / kLineBytes);
  };
  const auto load_input = [&](uint64_t offset) {
    await_sent_lines();
    load_batch<LowBatch>(x + offset, lines_from(offset));
    if constexpr (kAdds) {
      load_batch<HighBatch>(addend + offset, lines_from(offset));
      each_pair([](auto low, auto high) { add(low, low, high); });
    }
  };

  // Backwards, so that the first batch is still in the registers for the second pass.
  broadcast(kSquares, 0);
  broadcast(kMoreSquares, 0);
  for (int64_t offset = (bytes - 1) / kBatchBytes * kBatchBytes; offset >= 0; offset -= kBatchBytes) {
    load_input(offset);
    each_of_lines<LowBatch>(lines_from(offset), [&]<int kIndex>(auto value) {
      multiply_add(Vector<kIndex % 2>{}, value, value, Vector<kIndex % 2>{});
    });
  }
  add(kSquares, kSquares, kMoreSquares);

  for (uint64_t offset = 0;;) {
    const int32_t lines = lines_from(offset);
    if (sum != result) send_batch<LowBatch>(sum + offset, lines);
    if (offset == 0) broadcast(kScale, norm_scale(group.sum(kSquares), length, eps));
    load_batch<HighBatch>(weights + offset, lines);
    each_pair([](auto low, auto high) { multiply(high, high, low); });
    HighBatch::each([&]<int>(auto high) { multiply(high, high, kScale); });
    send_batch<HighBatch>(result + offset, lines);
    offset += kBatchBytes;
    if (offset >= bytes) return;
    load_input(offset);
  }
}

template <bool kAdds>
ETSIM_INLINE void normalise_in_shires(const NormMulArguments& norm, const Tensor& a, const Tensor& b,
                                      const void* environment) {
  share_among_groups(
      environment, a.rows(), lines_in_row(a), kBatchLines,
      [&](const Part& part, RowGroup& group) { normalise_part<kAdds>(norm, a, b, part, group); });
}

}  // namespace etsim::kernels::et
