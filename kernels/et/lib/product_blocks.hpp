// What the dense products share: finding a block, and loops over the float registers.
#pragma once

#include "kernels/et/lib/harts.hpp"
#include "kernels/et/lib/near_stack.hpp"
#include "kernels/product_arguments.hpp"

namespace etsim::kernels::et::dense {

// Any of the 32. A kernel that names f10 to f17, which are the compiler's, must have no float variable.
template <int kNumber>
struct Register {
  static_assert(kNumber >= 0 && kNumber < 32);
  static constexpr int kRegister = kNumber;
};

// Calls `body.operator()<n>()` for n from 0 to the smaller of the two counts, which are at least 1.
template <int kMost, int kIndex = 0, class Body>
ETSIM_INLINE void unrolled(uint32_t count, Body body) {
  body.template operator()<kIndex>();
  if constexpr (kIndex + 1 < kMost) {
    if (count > kIndex + 1) [[likely]] {
      unrolled<kMost, kIndex + 1>(count, body);
    }
  }
}

template <int kCount, class Body>
ETSIM_INLINE void unrolled(Body body) {
  unrolled<kCount>(kCount, body);
}

ETSIM_INLINE uint32_t divided_up(uint32_t count, uint32_t size) { return (count + size - 1) / size; }

template <int kLane, class V>
ETSIM_INLINE uint32_t lane_bits(V) {
  uint32_t bits = 0;
  asm volatile("fmvs.x.ps %0, f%1, %2" : "=r"(bits) : "i"(V::kRegister), "i"(kLane));
  return bits;
}

ETSIM_INLINE void write_bits_globally(uint64_t address, uint32_t bits) {
  asm volatile("amoswapg.w x0, %0, (%1)" : : "r"(bits), "r"(address));
}

struct Range {
  uint32_t begin;
  uint32_t end;
};

// Neighbouring blocks share a factor, so each shire takes a run of them.
ETSIM_INLINE Range blocks_of_shire(const void* environment, uint64_t blocks) {
  const auto mask = static_cast<uint32_t>(static_cast<const Environment*>(environment)->shire_mask);
  const uint32_t shire = hart_id() / kHartsPerShire;
  if (shire >= kShires) return {0, 0};
  if (mask == UINT32_MAX) [[likely]] {
    return {static_cast<uint32_t>(blocks * shire / kShires),
            static_cast<uint32_t>(blocks * (shire + 1) / kShires)};
  }
  const uint32_t rank = count_ones(mask & ((1U << shire) - 1));
  const uint32_t shires = count_ones(mask);
  return {static_cast<uint32_t>(blocks * rank / shires), static_cast<uint32_t>(blocks * (rank + 1) / shires)};
}

// Rows are often a power of two apart, so harts that all began at the front would meet at one DRAM channel
// and one L3 slice. Steps of the golden ratio spread any run of numbers evenly over the steps.
ETSIM_INLINE uint32_t staggered(uint32_t number, uint64_t steps) {
  constexpr uint32_t kGoldenFraction = 0x9e37'79b9;
  return steps * static_cast<uint32_t>(number * kGoldenFraction) >> 32;
}

// Some rows of one matrix.
struct Rows {
  uint64_t address;
  uint64_t stride;
  uint32_t count;
};

struct Block {
  Rows weights;
  Rows x;
  uint64_t result;
};

ETSIM_INLINE uint64_t matrix_address(const Matrices& matrices, uint32_t i2, uint32_t i3) {
  return matrices.data + i2 * matrices.matrix_bytes[0] + i3 * matrices.matrix_bytes[1];
}

ETSIM_INLINE uint32_t shared_index(uint32_t index, uint32_t sharers) {
  if (sharers == 1) return index;
  return index < sharers ? 0 : index / sharers;
}

ETSIM_INLINE Rows rows_of(const Factor& factor, uint32_t first, uint32_t i2, uint32_t i3) {
  const Matrices& matrices = factor.matrices;
  const uint64_t matrix =
      matrix_address(matrices, shared_index(i2, factor.shared[0]), shared_index(i3, factor.shared[1]));
  return {matrix + first * matrices.row_bytes, matrices.row_bytes,
          smaller(factor.rows - first, factor.block_rows)};
}

// From one number to the next, the turned factor's block stays the same for as long as it can.
ETSIM_INLINE Block block_at(const ProductArguments& product, uint32_t number) {
  const bool x_is_turned = product.x_is_turned != 0;
  const uint32_t fast = take_index(number, x_is_turned ? product.weights.blocks : product.x.blocks);
  const uint32_t slow = take_index(number, x_is_turned ? product.x.blocks : product.weights.blocks);
  const uint32_t i2 = take_index(number, product.matrices_across);
  const uint32_t row = (x_is_turned ? fast : slow) * product.weights.block_rows;
  const uint32_t column = (x_is_turned ? slow : fast) * product.x.block_rows;
  return {
      rows_of(product.weights, row, i2, number), rows_of(product.x, column, i2, number),
      matrix_address(product.result, i2, number) + column * product.result.row_bytes + row * sizeof(float)};
}

}  // namespace etsim::kernels::et::dense
