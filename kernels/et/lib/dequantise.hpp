// A block of any format's weights, as floats. It uses no float variable, and takes vectors 1 to 4.
#pragma once

#include "kernels/et/lib/row.hpp"

namespace etsim::kernels::et {

// Two runs of weights that share their bytes.
template <class A, class B, class C, class D>
struct TwoRuns {
  template <class Body>
  ETSIM_INLINE static void each(Body body) {
    body.template operator()<0>(A{});
    body.template operator()<1>(B{});
    body.template operator()<2>(C{});
    body.template operator()<3>(D{});
  }
};

// `Scale` and `SecondScale` are its own for as long as it lives, and `Lanes` holds 0 to 7.
template <class Layout, class Scale, class SecondScale, class Lanes = Vector<23>>
class NibbleBlock {
 public:
  static constexpr Format kFormat = Layout::kFormat;
  static constexpr Nibbles kNibbles = Layout::kNibbles;
  static constexpr uint32_t kLowRuns = kFormat.elements / kRunWeights / 2;
  // So many low runs in a row need `find_factors` only once, if nothing comes between them.
  static constexpr uint32_t kRunsTogether = kNibbles.high_bits == 0 && kNibbles.sharing > kRunWeights ? 2 : 1;

  // From the first of a low run to vector n of it and its partner.
  static constexpr uint32_t weights_to(int n) { return n / 2 * kNibbles.distance + n % 2 * kLanes; }

  ETSIM_INLINE explicit NibbleBlock(uint64_t address) : address_(address) {
    if constexpr (kNibbles.sharing != 0) {
      const uint64_t stored = address + kNibbles.multiples_at;
      multiples_ = Layout::multiples({read<uint64_t>(stored), read<uint64_t>(stored + 8)});
    }
    widen(Scale{}, read<uint16_t>(address + kFormat.scales_at));
    if constexpr (kFormat.scales == 2) widen(SecondScale{}, read<uint16_t>(address + kFormat.scales_at + 2));
  }

  // The low run that starts at `first`, and its partner.
  template <class A, class B, class C, class D>
  ETSIM_INLINE void unpack(TwoRuns<A, B, C, D> runs, uint64_t first, bool has_factors = false) const {
    gather(A{}, B{}, kNibbles.byte(first));
    if constexpr (kNibbles.high_bits != 0) find_high_bits(first);
    if (kNibbles.high_bits == 0 && !has_factors) find_factors(first);
    shift_right<4>(C{}, A{});
    shift_right<4>(D{}, B{});
    runs.each([]<int>(auto bits) { keep_bits<0x0f>(bits, bits); });
    if constexpr (kNibbles.high_bits != 0) {
      runs.each([]<int kIndex>(auto bits) { or_bits(bits, bits, kOwn<kIndex>); });
      find_factors(first);
    }
    if constexpr (kNibbles.bias != 0)
      runs.each([]<int>(auto bits) { add_integer<-kNibbles.bias>(bits, bits); });
    runs.each([]<int>(auto bits) { integer_to_float(bits, bits); });
    runs.each([]<int kIndex>(auto weights) {
      if constexpr (kNibbles.sharing == 0) {
        multiply(weights, weights, Scale{});
      } else if constexpr (kFormat.scales == 1) {
        multiply(weights, weights, kOwn<kIndex / 2>);
      } else {
        multiply_subtract(weights, weights, kOwn<kIndex / 2>, kOwn<2 + kIndex / 2>);
      }
    });
  }

 private:
  template <int kIndex>
  static constexpr Vector<1 + kIndex> kOwn{};
  using Own = TwoRuns<Vector<1>, Vector<2>, Vector<3>, Vector<4>>;

  // The chip's conversion takes a denormal as zero, and most scales of Q6_K are denormals.
  template <class V>
  ETSIM_INLINE static void widen(V vector, uint32_t half) {
    constexpr uint32_t kTwoToMinus24 = 0x3380'0000;
    if ((half & 0x7c00) != 0) {
      broadcast_integer(vector, half);
      return half_to_float(vector, vector);
    }
    broadcast_integer(vector, half & 0x3ff);
    broadcast_integer(kOwn<0>, half >> 15 << 31 | kTwoToMinus24);
    integer_to_float(vector, vector);
    multiply(vector, vector, kOwn<0>);
  }

  // Only aligned bytes are sure to lie in the window of a one-cycle gather.
  template <class First, class Second>
  ETSIM_INLINE void gather(First first, Second second, uint64_t at) const {
    if constexpr (kFormat.alignment >= kRunWeights) {
      gather_window_bytes(first, window_indices(1, 0), address_ + at);
      gather_window_bytes(second, window_indices(1, kLanes), address_ + at);
    } else {
      gather_bytes(first, Lanes{}, address_ + at);
      gather_bytes(second, Lanes{}, address_ + at + kLanes);
    }
  }

  // Into its own vectors, above the place of the nibble.
  ETSIM_INLINE void find_high_bits(uint64_t first) const {
    if constexpr (kLowRuns == 1) {
      broadcast_integer(kOwn<3>, read<uint32_t>(address_ + kNibbles.high_at));
      shift_right_by(kOwn<3>, kOwn<3>, Lanes{});
      shift_left<4>(kOwn<0>, kOwn<3>);
      shift_right<1 * kLanes - 4>(kOwn<1>, kOwn<3>);
      shift_right<2 * kLanes - 4>(kOwn<2>, kOwn<3>);
      shift_right<3 * kLanes - 4>(kOwn<3>, kOwn<3>);
    } else {
      constexpr int kPartnerShift = 4 - kNibbles.high_shift(kNibbles.distance);
      gather(kOwn<2>, kOwn<3>, kNibbles.high_byte(first));
      broadcast_integer(kOwn<0>, kNibbles.high_shift(first));
      shift_right_by(kOwn<2>, kOwn<2>, kOwn<0>);
      shift_right_by(kOwn<3>, kOwn<3>, kOwn<0>);
      shift_left<4>(kOwn<0>, kOwn<2>);
      shift_left<4>(kOwn<1>, kOwn<3>);
      if constexpr (kPartnerShift != 0) {
        shift_left<kPartnerShift>(kOwn<2>, kOwn<2>);
        shift_left<kPartnerShift>(kOwn<3>, kOwn<3>);
      }
    }
    Own::each([]<int>(auto bits) { keep_bits<((1 << kNibbles.high_bits) - 1) << 4>(bits, bits); });
  }

  // Into its own vectors: both runs' factors, and then what they subtract.
  ETSIM_INLINE void find_factors(uint64_t first) const {
    if constexpr (kNibbles.sharing != 0) {
      constexpr int kUsed = 2 * kFormat.scales;
      const uint64_t n = first / kNibbles.sharing;
      const uint64_t words[]{(kFormat.scales == 2 || n < 8 ? multiples_.low : multiples_.high) >> n % 8 * 8,
                             multiples_.high >> n % 8 * 8};
      Own::each([&]<int kIndex>(auto factor) {
        constexpr uint32_t kByte = kIndex % 2 * kNibbles.distance / kNibbles.sharing;
        const uint64_t word = words[kIndex / 2] >> kByte * 8;
        if constexpr (kIndex < kUsed)
          broadcast_integer(factor, kFormat.scales == 2 ? word & 0xff : static_cast<int8_t>(word));
      });
      Own::each([]<int kIndex>(auto factor) {
        if constexpr (kIndex < kUsed) integer_to_float(factor, factor);
      });
      Own::each([]<int kIndex>(auto factor) {
        if constexpr (kIndex < 2) {
          multiply(factor, factor, Scale{});
        } else if constexpr (kFormat.scales == 2) {
          multiply(factor, factor, SecondScale{});
        }
      });
    }
  }

  uint64_t address_;
  Multiples multiples_{};
};

// Calls `use(weights, first)` for each vector of a block. It takes vectors 1 to 10.
template <class Layout, class Use>
ETSIM_INLINE void for_each_eight(uint64_t address, Use use) {
  constexpr Vector<5> kScale;
  constexpr TwoRuns<Vector<7>, Vector<8>, Vector<9>, Vector<10>> kWeights;
  if constexpr (InNibbles<Layout>) {
    using Block = NibbleBlock<Layout, Vector<5>, Vector<6>>;
    const Block block(address);
    for (uint64_t run = 0; run < Block::kLowRuns; ++run) {
      const uint64_t first = Layout::kNibbles.low_run(run);
      block.unpack(kWeights, first);
      kWeights.each([&]<int kIndex>(auto weights) { use(weights, first + Block::weights_to(kIndex)); });
    }
  } else {
    gather_window_halves(kScale, 0, address);
    kWeights.each([&]<int kIndex>(auto weights) {
      gather_bytes(weights, kLaneNumbers, address + kQ8ScaleBytes + kIndex * kLanes);
    });
    half_to_float(kScale, kScale);
    kWeights.each([]<int>(auto weights) { integer_to_float(weights, weights); });
    kWeights.each([&]<int>(auto weights) { multiply(weights, weights, kScale); });
    kWeights.each([&]<int kIndex>(auto weights) { use(weights, kIndex * kLanes); });
  }
}

// Adds the product of a row of blocks and `count` dense floats to the lanes of vector 0.
template <class Layout>
ETSIM_INLINE void add_product_of_blocks(uint64_t block, uint64_t x, int64_t count) {
  constexpr Vector<0> kSum;
  constexpr Vector<11> kX;
  for (const uint64_t end = x + count * sizeof(float); x != end;
       x += Layout::kFormat.elements * sizeof(float)) {
    for_each_eight<Layout>(block, [&](auto weights, uint64_t first) {
      load_words(kX, x + first * sizeof(float));
      multiply_add(kSum, weights, kX, kSum);
    });
    block += Layout::kFormat.bytes;
  }
}

}  // namespace etsim::kernels::et
