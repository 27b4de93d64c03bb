// Rotary position embedding with a head spread over several minions, perhaps after an RMS norm times
// weights, and perhaps straight into an F16 cache.
#pragma once

#include "kernels/et/lib/norm.hpp"
#include "kernels/et/lib/row_group.hpp"
#include "kernels/et/lib/row_table.hpp"

namespace etsim::kernels::et {

// A unit is a line, or in NeoX's mode a line of each half of the head.
template <bool kNormalises, bool kToCache>
class SpreadRotation {
 public:
  // `norm` and `store` are used only if the kernel has that step.
  ETSIM_INLINE static void run(const NormMulArguments* norm, const RopeArguments& rope,
                               const RopeSetRowsArguments* store, const void* environment) {
    const Tensor& x = kNormalises ? norm->x : rope.x;
    const bool neox = rope.mode == kRopeNeox;
    const uint32_t units = lines_in_row(x) >> neox;
    share_among_groups(environment, x.rows(), units, 1, [&](const Part& part, RowGroup& group) {
      const RowIndex head = row_index(x, part.row);
      SpreadRotation rotation(part, neox ? units * kLineBytes : 0);
      rotation.x_ = rotation.fetch(x, head);
      if constexpr (kNormalises)
        rotation.weights_ = rotation.fetch(norm->weights, repeated(norm->weights, head));
      rotation.prepare_angles(rope, head.i2);
      const uint64_t result = kToCache ? indexed_row(store->table, store->indices, RowIndex{head.i2, 0, 0})
                                             .from(head.i1 * x.ne[0])
                                             .address
                                       : row_of(rope.result, head).address;
      if constexpr (kNormalises) {
        rotation.find_squares();
        broadcast(kScale, norm_scale(group.sum(kScale), x.ne[0], norm->eps));
      }
      rotation.write(result);
    });
  }

 private:
  // The first vectors of four lines.
  static constexpr int kX = 0;
  static constexpr int kPartner = 2;
  static constexpr int kResult = 4;
  static constexpr int kPartnerResult = 6;

  static constexpr Vector<10> kFastestTurns{};
  static constexpr Vector<11> kPairs{};
  static constexpr Vector<12> kTurns{};
  static constexpr Vector<13> kSine{};
  static constexpr Vector<14> kCosine{};
  static constexpr Vector<15> kScale{};
  static constexpr Vector<16> kExponentStep{};
  static constexpr Vector<17> kMagnitude{};

  ETSIM_INLINE SpreadRotation(const Part& part, uint64_t half) : part_(part), half_(half) {}

  ETSIM_INLINE uint64_t begin() const { return part_.first * kLineBytes; }
  ETSIM_INLINE uint64_t end() const { return begin() + part_.units * kLineBytes; }

  // Returns the address of the row.
  ETSIM_INLINE uint64_t fetch(const Tensor& operand, RowIndex head) const {
    const uint64_t row = row_of(operand, head).address;
    prefetch(row + begin(), row + end());
    if (half_ != 0) prefetch(row + half_ + begin(), row + half_ + end());
    return row;
  }

  ETSIM_INLINE void prepare_angles(const RopeArguments& rope, uint32_t token) {
    factors_ = rope.frequency_factors.data;
    if (factors_ != 0) prefetch_lines(factors_ + (half_ != 0 ? begin() : begin() / 2), 1);
    const auto position = read<int32_t>(rope.positions.data + token * rope.positions.nb[0]);
    prepare_lane_numbers();
    broadcast(kExponentStep, -2 * log2(rope.freq_base) * reciprocal(static_cast<float>(rope.n_dims)));
    broadcast(kMagnitude, rope.attn_factor);
    constexpr auto kTurnsPerRadian = static_cast<float>(1 / kTwoPi);
    broadcast(kFastestTurns, static_cast<float>(position) * rope.freq_scale * kTurnsPerRadian);
  }

  ETSIM_INLINE void write(uint64_t result) const {
    for (uint64_t offset = begin(); offset < end(); offset += kLineBytes) {
      half_ != 0 ? rotate_halves(offset) : rotate_neighbours(offset);
      if constexpr (kToCache) {
        send_as_halves(Vector<kResult>{}, Vector<kResult + 1>{}, result + offset / 2);
        if (half_ == 0) continue;
        send_as_halves(Vector<kPartnerResult>{}, Vector<kPartnerResult + 1>{}, result + (half_ + offset) / 2);
      } else {
        send_lines(Vector<kResult>{}, result + offset, half_ != 0 ? 2 : 1, half_);
      }
    }
  }

  template <int kFirst>
  ETSIM_INLINE static void load_line(uint64_t address) {
    load_words(Vector<kFirst>{}, address);
    load_words<kWindowBytes>(Vector<kFirst + 1>{}, address);
  }

  ETSIM_INLINE void find_squares() const {
    const auto add_squares = [](uint64_t address) {
      load_line<kX>(address);
      multiply_add(kScale, Vector<kX>{}, Vector<kX>{}, kScale);
      multiply_add(kScale, Vector<kX + 1>{}, Vector<kX + 1>{}, kScale);
    };
    broadcast(kScale, 0);
    for (uint64_t offset = begin(); offset < end(); offset += kLineBytes) {
      add_squares(x_ + offset);
      if (half_ != 0) add_squares(x_ + half_ + offset);
    }
  }

  template <int kFirst>
  ETSIM_INLINE void read_line(uint64_t offset) const {
    load_line<kFirst>(x_ + offset);
    if constexpr (kNormalises) {
      constexpr int kWeights = 8;
      load_line<kWeights>(weights_ + offset);
      multiply(Vector<kFirst>{}, Vector<kFirst>{}, kScale);
      multiply(Vector<kFirst + 1>{}, Vector<kFirst + 1>{}, kScale);
      multiply(Vector<kFirst>{}, Vector<kFirst>{}, Vector<kWeights>{});
      multiply(Vector<kFirst + 1>{}, Vector<kFirst + 1>{}, Vector<kWeights + 1>{});
    }
  }

  // The sine and cosine of the pairs whose numbers are `first` plus those in `order`.
  template <class Order>
  ETSIM_INLINE void find_angles(uint32_t first, Order order) const {
    broadcast_integer(kScratch0, first);
    add_integers(kPairs, order, kScratch0);
    integer_to_float(kTurns, kPairs);
    multiply(kTurns, kTurns, kExponentStep);
    exp2(kTurns, kTurns);
    multiply(kTurns, kTurns, kFastestTurns);
    if (factors_ != 0) {
      shift_left<2>(kScratch0, kPairs);
      gather_words(kScratch1, kScratch0, factors_);
      reciprocal(kScratch0, kScratch1);
      multiply(kTurns, kTurns, kScratch0);
    }
    sine_and_cosine(kSine, kCosine, kTurns);
    multiply(kSine, kSine, kMagnitude);
    multiply(kCosine, kCosine, kMagnitude);
  }

  // A swizzle stays within each half of a vector, so the line's eight angles are found in the order
  // 0 1 4 5 2 3 6 7.
  ETSIM_INLINE void rotate_neighbours(uint64_t offset) const {
    read_line<kX>(offset);
    add_integer<0>(kPairs, kLaneNumbers);
    set_mask(0b0000'1100);
    add_integer<2>(kPairs, kPairs);
    set_mask(0b0011'0000);
    add_integer<-2>(kPairs, kPairs);
    set_mask(kAllLanes);
    find_angles(offset / (2 * sizeof(float)), kPairs);
    await_sent_lines();
    constexpr int kFirstTwoTwice = 0x50;
    constexpr int kLastTwoTwice = 0xfa;
    rotate_neighbours_in<0, kFirstTwoTwice>();
    rotate_neighbours_in<1, kLastTwoTwice>();
  }

  template <int kIndex, int kSwizzle>
  ETSIM_INLINE static void rotate_neighbours_in() {
    constexpr Vector<kX + kIndex> kValues;
    constexpr Vector<kResult + kIndex> kRotated;
    swizzle<kSwizzle>(kRotated, kCosine);
    multiply(kRotated, kRotated, kValues);
    swizzle<kSwizzle>(kScratch1, kSine);
    shift_left<31>(kScratch0, kLaneNumbers);  // the sign bit, in the odd lanes
    multiply_signs(kScratch1, kScratch1, kScratch0);
    swizzle<kSwapNeighbours>(kScratch0, kValues);
    subtract_product(kRotated, kScratch0, kScratch1, kRotated);
  }

  ETSIM_INLINE void rotate_halves(uint64_t offset) const {
    read_line<kX>(offset);
    read_line<kPartner>(half_ + offset);
    find_angles(offset / sizeof(float), kLaneNumbers);
    await_sent_lines();
    rotate_halves_in<0>();
    find_angles(offset / sizeof(float) + kLanes, kLaneNumbers);
    rotate_halves_in<1>();
  }

  template <int kIndex>
  ETSIM_INLINE static void rotate_halves_in() {
    constexpr Vector<kX + kIndex> kLow;
    constexpr Vector<kPartner + kIndex> kHigh;
    constexpr Vector<kResult + kIndex> kNewLow;
    constexpr Vector<kPartnerResult + kIndex> kNewHigh;
    multiply(kNewLow, kLow, kCosine);
    multiply(kNewHigh, kHigh, kCosine);
    subtract_product(kNewLow, kHigh, kSine, kNewLow);
    multiply_add(kNewHigh, kLow, kSine, kNewHigh);
  }

  Part part_;
  uint64_t half_;  // the bytes from an element to its partner; 0 if that is its neighbour
  uint64_t x_ = 0;
  uint64_t weights_ = 0;
  uint64_t factors_ = 0;
};

}  // namespace etsim::kernels::et
