// The formats in nibbles. A block is first unpacked to a byte for each weight.
#include <array>
#include <cstring>
#include <vector>

#include "kernels/host/simd.hpp"
#include "kernels/host/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/host/simd_nibbles.cpp"
#include <hwy/foreach_target.h>  // must come before Highway's other headers

#include "kernels/host/simd_lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace etsim::kernels::host::simd::HWY_NAMESPACE {

constexpr uint64_t kEachByte = 0x0101'0101'0101'0101;

// Bit n of the index becomes the fifth bit of byte n.
constexpr auto kFifthBits = [] {
  std::array<uint64_t, 256> table{};
  for (size_t bits = 0; bits < table.size(); ++bits) {
    for (size_t n = 0; n < 8; ++n) table[bits] |= (bits >> n & 1) << (8 * n + 4);
  }
  return table;
}();

using Bytes16 = uint64_t __attribute__((vector_size(16)));
using Bytes32 = uint64_t __attribute__((vector_size(32)));

template <class Layout>
struct UnpackedBlock {
  static constexpr Format kFormat = Layout::kFormat;
  static constexpr Nibbles kNibbles = Layout::kNibbles;
  static constexpr size_t kSharing = kNibbles.sharing != 0 ? kNibbles.sharing : kFormat.elements;

  HWY_INLINE void unpack(const std::byte* block, const float* halves) {
    unpack_bits(block);
    uint16_t scales[2]{};
    std::memcpy(scales, block + kFormat.scales_at, kFormat.scales * sizeof(uint16_t));
    if constexpr (kNibbles.sharing == 0) {
      factors[0] = halves[scales[0]];
    } else {
      Multiples stored{};
      std::memcpy(&stored, block + kNibbles.multiples_at, sizeof stored);
      const auto multiples = std::bit_cast<std::array<int8_t, 16>>(Layout::multiples(stored));
      const hn::CappedTag<float, Multiples::kSecond> tag;
      HWY_UNROLL(4)
      for (size_t n = 0; n < multiples.size(); n += hn::MaxLanes(tag)) {
        const auto bytes = hn::LoadU(hn::Rebind<int8_t, decltype(tag)>(), &multiples[n]);
        const auto multiple = hn::ConvertTo(tag, hn::PromoteTo(hn::RebindToSigned<decltype(tag)>(), bytes));
        const uint16_t scale = scales[kFormat.scales == 2 ? n / Multiples::kSecond : 0];
        hn::StoreU(hn::Mul(multiple, hn::Set(tag, halves[scale])), tag, factors + n);
      }
    }
  }

  HWY_INLINE Floats bits_from(size_t weight) const {
    const auto bytes = hn::LoadU(hn::Rebind<uint8_t, Widest>(), bits + weight);
    return hn::ConvertTo(kFloats, hn::PromoteTo(hn::RebindToSigned<Widest>(), bytes));
  }

  alignas(32) uint8_t bits[kFormat.elements];
  float factors[16];  // for each `kSharing` weights, and then what they subtract

 private:
  HWY_INLINE void unpack_bits(const std::byte* block) {
    using Bytes = std::conditional_t<kNibbles.distance >= 32, Bytes32, Bytes16>;
    HWY_UNROLL(8)
    for (uint32_t weight = 0; weight < kFormat.elements; weight += sizeof(Bytes)) {
      Bytes bytes;
      std::memcpy(&bytes, block + kNibbles.byte(weight), sizeof bytes);
      bytes = bytes >> (weight / kNibbles.distance % 2 * 4) & (kEachByte * 0x0f);
      if constexpr (kNibbles.high_bits != 0 && sizeof(Bytes) == 16) {
        const auto* high = reinterpret_cast<const uint8_t*>(block + kNibbles.high_at + weight / 8);
        bytes |= Bytes{kFifthBits[high[0]], kFifthBits[high[1]]};
      } else if constexpr (kNibbles.high_bits != 0) {
        Bytes high;
        std::memcpy(&high, block + kNibbles.high_byte(weight), sizeof high);
        const uint64_t shift = kNibbles.high_shift(weight);
        bytes |= (shift < 4 ? high << (4 - shift) : high >> (shift - 4)) &
                 (kEachByte * ((1 << kNibbles.high_bits) - 1) << 4);
      }
      std::memcpy(bits + weight, &bytes, sizeof bytes);
    }
  }
};

template <class Layout>
HWY_NOINLINE void dequantise_blocks(const std::byte* blocks, float* out, size_t count) {
  using Block = UnpackedBlock<Layout>;
  const float* halves = exact_halves();
  for (const float* end = out + count; out != end;
       out += Block::kFormat.elements, blocks += Block::kFormat.bytes) {
    Block block;
    block.unpack(blocks, halves);
    for (size_t i = 0; i < Block::kFormat.elements; i += kLanes) {
      const float* factor = block.factors + i / Block::kSharing;
      Floats weights = hn::Mul(hn::Sub(block.bits_from(i), hn::Set(kFloats, Block::kNibbles.bias)),
                               hn::Set(kFloats, *factor));
      if constexpr (Block::kFormat.scales == 2)
        weights = hn::Sub(weights, hn::Set(kFloats, factor[Multiples::kSecond]));
      hn::StoreU(weights, kFloats, out + i);
    }
  }
}

// Weights that share a factor also share what they subtract, so that is multiplied by their x's sum.
// `offsets` has such a sum for each lane, negated and times the bias.
template <class Layout, size_t kRows>
HWY_NOINLINE void add_nibble_tile(const Rows& weights, size_t first_row, const float* x, const float* offsets,
                                  size_t length, float* out) {
  using Block = UnpackedBlock<Layout>;
  constexpr size_t kBytes = Block::kFormat.bytes;
  constexpr size_t kLineBytes = 64;
  const float* halves = exact_halves();
  const std::byte* blocks = weights.first + first_row * weights.stride;
  auto ahead = reinterpret_cast<uintptr_t>(blocks) + kRows * weights.stride;
  Floats sums[kRows];
  HWY_UNROLL(4)
  for (Floats& sum : sums) sum = hn::Zero(kFloats);
  for (const float* end = x + length; x != end;
       x += Block::kFormat.elements, blocks += kBytes, ahead += kRows * kBytes) {
    HWY_UNROLL(16)
    for (size_t i = 0; i < kRows * kBytes; i += kLineBytes)
      __builtin_prefetch(reinterpret_cast<const void*>(ahead + i));
    Block unpacked[kRows];
    HWY_UNROLL(4)
    for (size_t r = 0; r < kRows; ++r) unpacked[r].unpack(blocks + r * weights.stride, halves);
    // Widening from memory is cheaper than the shuffles that the compiler would choose.
    asm("" : "+m"(unpacked));
    for (size_t first = 0, n = 0; first < Block::kFormat.elements;
         first += Block::kSharing, ++n, offsets += kLanes) {
      const Floats offset = hn::LoadU(kFloats, offsets);
      HWY_UNROLL(4)
      for (size_t r = 0; r < kRows; ++r) {
        Floats sum = Block::kFormat.scales == 2
                         ? hn::Mul(unpacked[r].bits_from(first), hn::LoadU(kFloats, x + first))
                         : hn::MulAdd(unpacked[r].bits_from(first), hn::LoadU(kFloats, x + first), offset);
        HWY_UNROLL(8)
        for (size_t i = first + kLanes; i < first + Block::kSharing; i += kLanes)
          sum = hn::MulAdd(unpacked[r].bits_from(i), hn::LoadU(kFloats, x + i), sum);
        sums[r] = hn::MulAdd(sum, hn::Set(kFloats, unpacked[r].factors[n]), sums[r]);
        if constexpr (Block::kFormat.scales == 2)
          sums[r] =
              hn::MulAdd(offset, hn::Set(kFloats, unpacked[r].factors[Multiples::kSecond + n]), sums[r]);
      }
    }
  }
  for (size_t r = 0; r < kRows; ++r) out[first_row + r] += sum_of_lanes(sums[r]);
}

template <class Layout>
void add_column(const Rows& weights, const float* x, size_t length, float* out) {
  constexpr size_t kSharing = UnpackedBlock<Layout>::kSharing;
  std::vector<float> offsets(length / kSharing * kLanes);
  for (size_t first = 0; first < length; first += kSharing) {
    Floats sum = hn::Zero(kFloats);
    for (size_t i = first; i < first + kSharing; i += kLanes) sum = hn::Sub(sum, hn::LoadU(kFloats, x + i));
    hn::StoreU(hn::Mul(sum, hn::Set(kFloats, std::max(Layout::kNibbles.bias, 1))), kFloats,
               &offsets[first / kSharing * kLanes]);
  }
  size_t r = 0;
  for (; r + kTileRows <= weights.count; r += kTileRows)
    add_nibble_tile<Layout, kTileRows>(weights, r, x, offsets.data(), length, out);
  for (; r < weights.count; ++r) add_nibble_tile<Layout, 1>(weights, r, x, offsets.data(), length, out);
}

void dequantise_nibbles(Type type, const std::byte* blocks, float* out, size_t count) {
  visit_format(type, [&]<class Layout>(Layout) HWY_ATTR {
    if constexpr (InNibbles<Layout>) dequantise_blocks<Layout>(blocks, out, count);
  });
}

void add_nibble_products(const Rows& weights, const float* x, size_t length, float* out) {
  visit_format(weights.type, [&]<class Layout>(Layout) HWY_ATTR {
    if constexpr (InNibbles<Layout>) add_column<Layout>(weights, x, length, out);
  });
}

}  // namespace etsim::kernels::host::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace etsim::kernels::host::simd {

// clang-format off
ETSIM_DISPATCH(void, dequantise_nibbles,
               (Type type, const std::byte* blocks, float* out, size_t count),
               (type, blocks, out, count))
ETSIM_DISPATCH(void, add_nibble_products,
               (const Rows& weights, const float* x, size_t length, float* out),
               (weights, x, length, out))
// clang-format on

}  // namespace etsim::kernels::host::simd
#endif
