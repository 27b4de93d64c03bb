// The rotation of one head by its token's position.
#pragma once

#include "kernels/arguments.hpp"
#include "kernels/et/lib/math.hpp"
#include "kernels/et/lib/row.hpp"

namespace etsim::kernels::et {

ETSIM_INLINE bool is_supported(const RopeArguments& arguments) {
  return arguments.ext_factor == 0 &&
         (arguments.mode == kRopeNormal || arguments.mode == kRopeNeox || arguments.has_sections());
}

// A head as it lies in memory.
struct StoredHead {
  Row x;

  template <class V>
  ETSIM_INLINE void read(V vector, int64_t i) const {
    load(vector, x, i);
  }

  ETSIM_INLINE StoredHead from(int64_t element) const { return {x.from(element)}; }
};

// It uses vectors 0 to 9, and leaves the others to the head.
template <class Head>
class Rotation {
 public:
  ETSIM_INLINE Rotation(const RopeArguments& arguments, RowIndex head, Head x)
      : arguments_(arguments), x_(x), token_(head.i2) {
    set_position(token_);
    broadcast(kExponentStep,
              -2 * log2(arguments.freq_base) * reciprocal(static_cast<float>(arguments.n_dims)));
    broadcast(kMagnitude, arguments.attn_factor);
  }

  // Each element is read before it or its partner is written, so the output may be the input.
  template <Type kType>
  ETSIM_INLINE void write(const Output<kType>& output) const {
    if (arguments_.mode != kRopeNormal) {
      rotate_halves(output);
    } else {
      rotate_neighbours(output);
    }
    const int64_t rotated = arguments_.n_dims;
    const Head rest = x_.from(rotated);
    for_each_vector(arguments_.x.ne[0] - rotated, [&](int64_t i) {
      rest.read(kScratch1, i);
      output.store(kScratch1, rotated + i);
    });
  }

 private:
  static constexpr Vector<0> kFastestTurns{};
  static constexpr Vector<1> kExponentStep{};
  static constexpr Vector<2> kMagnitude{};
  static constexpr Vector<3> kPairs{};
  static constexpr Vector<4> kTurns{};
  static constexpr Vector<5> kSine{};
  static constexpr Vector<6> kCosine{};
  static constexpr Vector<7> kX{};
  static constexpr Vector<8> kPartner{};
  static constexpr Vector<9> kResult{};

  ETSIM_INLINE void set_position(uint32_t entry) const {
    const auto position = read<int32_t>(row_of(arguments_.positions, RowIndex{}).from(entry).address);
    constexpr auto kTurnsPerRadian = static_cast<float>(1 / kTwoPi);
    broadcast(kFastestTurns, static_cast<float>(position) * arguments_.freq_scale * kTurnsPerRadian);
  }

  ETSIM_INLINE void set_positions_by_section(uint32_t first_pair) const {
    const uint32_t active = current_mask();
    for (uint32_t lane = 0; lane < kLanes; ++lane) {
      set_mask(1U << lane);
      set_position(token_ + arguments_.section_of(first_pair + lane) * arguments_.x.ne[2]);
    }
    set_mask(active);
  }

  // The sine and cosine of the pairs whose numbers are in kPairs.
  ETSIM_INLINE void find_angles() const {
    integer_to_float(kScratch0, kPairs);
    multiply(kScratch0, kScratch0, kExponentStep);
    exp2(kTurns, kScratch0);
    multiply(kTurns, kTurns, kFastestTurns);
    const Tensor& factors = arguments_.frequency_factors;
    if (factors.present()) {
      shift_left<2>(kScratch0, kPairs);
      gather_words(kScratch1, kScratch0, factors.data);
      reciprocal(kScratch0, kScratch1);
      multiply(kTurns, kTurns, kScratch0);
    }
    sine_and_cosine(kSine, kCosine, kTurns);
    multiply(kSine, kSine, kMagnitude);
    multiply(kCosine, kCosine, kMagnitude);
  }

  template <Type kType>
  ETSIM_INLINE void rotate_neighbours(const Output<kType>& output) const {
    for_each_vector(arguments_.n_dims, [&](int64_t i) {
      x_.read(kX, i);
      broadcast_integer(kPairs, i);
      add_integers(kPairs, kPairs, kLaneNumbers);
      shift_right<1>(kPairs, kPairs);
      find_angles();
      shift_left<31>(kScratch0, kLaneNumbers);  // the sign bit, in the odd lanes
      multiply_signs(kSine, kSine, kScratch0);
      swizzle<kSwapNeighbours>(kPartner, kX);
      multiply(kResult, kX, kCosine);
      subtract_product(kResult, kPartner, kSine, kResult);
      output.store(kResult, i);
    });
  }

  template <Type kType>
  ETSIM_INLINE void rotate_halves(const Output<kType>& output) const {
    const int64_t half = arguments_.n_dims / 2;
    for_each_vector(half, [&](int64_t i) {
      x_.read(kX, i);
      x_.read(kPartner, half + i);
      if (arguments_.has_sections()) [[unlikely]] {
        set_positions_by_section(i);
      }
      broadcast_integer(kPairs, i);
      add_integers(kPairs, kPairs, kLaneNumbers);
      find_angles();
      multiply(kResult, kX, kCosine);
      subtract_product(kResult, kPartner, kSine, kResult);
      output.store(kResult, i);
      multiply(kResult, kPartner, kCosine);
      multiply_add(kResult, kX, kSine, kResult);
      output.store(kResult, half + i);
    });
  }

  const RopeArguments& arguments_;
  Head x_;
  uint32_t token_;
};

}  // namespace etsim::kernels::et
