// The formats in nibbles. Each 32 weights become eight words, with a byte for each weight.
//
// Widening bytes takes twice the time of masking them. So a product takes one byte of each word at a time,
// where it lies, and x is rearranged and scaled to match.
#include <array>
#include <cstring>
#include <memory>
#include <span>

#include "kernels/host/simd.hpp"
#include "kernels/host/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/host/simd_nibbles.cpp"
#include <hwy/foreach_target.h>  // must come before Highway's other headers

#include "kernels/host/simd_lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace etsim::kernels::host::simd::HWY_NAMESPACE {

using Group = hn::CappedTag<float, 8>;
using Words = hn::RebindToUnsigned<Group>;
constexpr Group kGroup;
constexpr Words kWords;
constexpr size_t kWordBytes = 4;
constexpr size_t kStep = kWordBytes * hn::MaxLanes(kGroup);  // weights in a vector of words
constexpr uint32_t kEachByte = 0x0101'0101;

template <class Layout>
class Block {
 public:
  static constexpr Format kFormat = Layout::kFormat;
  static constexpr Nibbles kNibbles = Layout::kNibbles;
  static constexpr size_t kSharing = kNibbles.sharing != 0 ? kNibbles.sharing : kFormat.elements;

  HWY_INLINE void open(const std::byte* bytes, const float* halves) {
    bytes_ = bytes;
    const auto scale = [&](size_t n) {
      return halves[read<uint16_t>(kFormat.scales_at + n * sizeof(uint16_t))];
    };
    if constexpr (kNibbles.sharing == 0) {
      factors[0] = scale(0);
    } else {
      const auto multiples =
          std::bit_cast<std::array<int8_t, 16>>(Layout::multiples(read<Multiples>(kNibbles.multiples_at)));
      HWY_UNROLL(4)
      for (size_t n = 0; n < multiples.size(); n += hn::MaxLanes(kGroup)) {
        const auto multiple =
            hn::PromoteTo(hn::RebindToSigned<Group>(), hn::LoadU(hn::Rebind<int8_t, Group>(), &multiples[n]));
        const auto of_scale = hn::Set(kGroup, scale(kFormat.scales == 2 ? n / Multiples::kSecond : 0));
        hn::StoreU(hn::Mul(hn::ConvertTo(kGroup, multiple), of_scale), kGroup, factors + n);
      }
    }
  }

  // `kStep` weights from `first` on. Only `kMask` of each byte counts.
  static constexpr uint32_t kMask = kNibbles.high_bits == 0 ? 0x0f : 0xff;
  HWY_INLINE hn::Vec<Words> words(size_t first) const {
    const auto low = nibbles(first);
    if constexpr (kNibbles.high_bits == 0) return low;
    const auto high =
        hn::And(high_bits(first), hn::Set(kWords, kEachByte * ((1 << kNibbles.high_bits) - 1) << 4));
    return hn::Or(hn::And(low, hn::Set(kWords, kEachByte * 0x0f)), high);
  }

  // For each of those words.
  HWY_INLINE hn::Vec<Group> factor(size_t first, size_t from = 0) const {
    const float* own = factors + from + first / kSharing;
#if HWY_TARGET != HWY_SCALAR
    if constexpr (kStep > kSharing)
      return hn::ConcatUpperLower(kGroup, hn::Set(kGroup, own[1]), hn::Set(kGroup, own[0]));
#endif
    return hn::Set(kGroup, *own);
  }

  float factors[kNibbles.sharing == 0 ? 1 : 16];  // for each `kSharing` weights, and then what they subtract

 private:
  template <class Value>
  HWY_INLINE Value read(size_t at) const {
    Value value;
    std::memcpy(&value, bytes_ + at, sizeof value);
    return value;
  }

  HWY_INLINE const uint32_t* words_at(size_t at) const {
    return reinterpret_cast<const uint32_t*>(bytes_ + at);
  }

  HWY_INLINE hn::Vec<Words> nibbles(size_t first) const {
    if constexpr (kStep > kNibbles.distance) {
      return hn::Shr(hn::LoadDup128(kWords, words_at(kNibbles.at)),
                     hn::And(hn::Iota(kWords, 0), hn::Set(kWords, 4)));
    }
    const auto pairs = hn::LoadU(kWords, words_at(kNibbles.byte(first)));
    return first / kNibbles.distance % 2 == 0 ? pairs : hn::ShiftRight<4>(pairs);
  }

  // In their place above the nibble, among other bits.
  HWY_INLINE hn::Vec<Words> high_bits(size_t first) const {
    if constexpr (kNibbles.sharing == 0) {
      constexpr uint32_t kBitsToBytes = 0x0020'4081 << 4;
      const auto own = hn::Shr(hn::Set(kWords, read<uint32_t>(kNibbles.high_at) >> first),
                               hn::ShiftLeft<2>(hn::Iota(kWords, 0)));
      return hn::Mul(hn::And(own, hn::Set(kWords, 0x0f)), hn::Set(kWords, kBitsToBytes));
    }
    const auto bits = hn::LoadU(kWords, words_at(kNibbles.high_byte(first)));
    const int shift = 4 - static_cast<int>(kNibbles.high_shift(first));
    return shift > 0 ? hn::ShiftLeftSame(bits, shift) : shift < 0 ? hn::ShiftRightSame(bits, -shift) : bits;
  }

  const std::byte* bytes_;
};

template <class Layout>
HWY_NOINLINE void dequantise_blocks(const std::byte* blocks, float* out, size_t count) {
  using Own = Block<Layout>;
  const float* halves = exact_halves();
  for (const float* end = out + count; out != end;
       out += Own::kFormat.elements, blocks += Own::kFormat.bytes) {
    Own block;
    block.open(blocks, halves);
    uint32_t words[Own::kFormat.elements / kWordBytes];
    HWY_UNROLL(8)
    for (size_t i = 0; i < Own::kFormat.elements; i += kStep)
      hn::StoreU(hn::And(block.words(i), hn::Set(kWords, kEachByte * Own::kMask)), kWords,
                 words + i / kWordBytes);
    for (size_t i = 0; i < Own::kFormat.elements; i += kLanes) {
      const auto bytes =
          hn::LoadU(hn::Rebind<uint8_t, Widest>(), reinterpret_cast<const uint8_t*>(words) + i);
      const Floats bits = hn::ConvertTo(kFloats, hn::PromoteTo(hn::RebindToSigned<Widest>(), bytes));
      const float* factor = block.factors + i / Own::kSharing;
      Floats weights =
          hn::Mul(hn::Sub(bits, hn::Set(kFloats, Own::kNibbles.bias)), hn::Set(kFloats, *factor));
      if constexpr (Own::kFormat.scales == 2)
        weights = hn::Sub(weights, hn::Set(kFloats, factor[Multiples::kSecond]));
      hn::StoreU(weights, kFloats, out + i);
    }
  }
}

// For a vector of words: the elements of x for each of their bytes, and those elements' sum times what each
// weight subtracts.
struct alignas(sizeof(float) * hn::MaxLanes(kGroup)) Arranged {
  float of_byte[kWordBytes][hn::MaxLanes(kGroup)];
  float offset[hn::MaxLanes(kGroup)];
};

HWY_INLINE void arrange(const float* x, float subtracted, Arranged& out) {
  hn::Vec<Group> parts[kWordBytes];
  hn::LoadInterleaved4(kGroup, x, parts[0], parts[1], parts[2], parts[3]);
  const auto sum = hn::Add(hn::Add(parts[0], parts[1]), hn::Add(parts[2], parts[3]));
  hn::Store(hn::Mul(sum, hn::Set(kGroup, -subtracted)), kGroup, out.offset);
  HWY_UNROLL(4)
  for (size_t byte = 0; byte < kWordBytes; ++byte)
    hn::Store(hn::Mul(parts[byte], hn::Set(kGroup, 1.0F / static_cast<float>(1 << 8 * byte))), kGroup,
              out.of_byte[byte]);
}

template <class Own>
HWY_INLINE hn::Vec<Group> add_step(const Own& block, size_t first, const Arranged& x, hn::Vec<Group> total) {
  const auto words = block.words(first);
  auto sum = hn::Load(kGroup, x.offset);
  if constexpr (Own::kFormat.scales == 2)
    total = hn::MulAdd(sum, block.factor(first, Multiples::kSecond), total);
  HWY_UNROLL(4)
  for (size_t byte = 0; byte < kWordBytes; ++byte) {
    const auto masked = hn::And(words, hn::Set(kWords, Own::kMask << 8 * byte));
    const auto bits = hn::ConvertTo(kGroup, hn::BitCast(hn::RebindToSigned<Group>(), masked));
    const auto elements = hn::Load(kGroup, x.of_byte[byte]);
    sum = byte == 0 && Own::kFormat.scales == 2 ? hn::Mul(bits, elements) : hn::MulAdd(bits, elements, sum);
  }
  return hn::MulAdd(sum, block.factor(first), total);
}

template <class Layout, size_t kRows>
HWY_NOINLINE void add_nibble_tile(const Rows& weights, size_t first_row, std::span<const Arranged> column,
                                  float* out) {
  constexpr size_t kBytes = Layout::kFormat.bytes;
  constexpr size_t kLineBytes = 64;
  const float* halves = exact_halves();
  const size_t stride = weights.stride;
  const std::byte* bytes = weights.first + first_row * stride;
  auto ahead = reinterpret_cast<uintptr_t>(bytes) + kRows * stride;
  hn::Vec<Group> sums[kRows];
  HWY_UNROLL(4)
  for (auto& sum : sums) sum = hn::Zero(kGroup);
  for (auto x = column.begin(); x != column.end(); bytes += kBytes, ahead += kRows * kBytes) {
    HWY_UNROLL(16)
    for (size_t i = 0; i < kRows * kBytes; i += kLineBytes)
      __builtin_prefetch(reinterpret_cast<const void*>(ahead + i));
    Block<Layout> blocks[kRows];
    HWY_UNROLL(4)
    for (size_t r = 0; r < kRows; ++r) blocks[r].open(bytes + r * stride, halves);
    // Broadcasts from memory are free, unlike the shuffles that the compiler would choose.
    if constexpr (Layout::kNibbles.sharing != 0) asm("" : "+m"(blocks));
    HWY_UNROLL(8)
    for (size_t first = 0; first < Layout::kFormat.elements; first += kStep, ++x) {
      HWY_UNROLL(4)
      for (size_t r = 0; r < kRows; ++r) sums[r] = add_step(blocks[r], first, *x, sums[r]);
    }
  }
  for (size_t r = 0; r < kRows; ++r) out[first_row + r] += hn::GetLane(hn::SumOfLanes(kGroup, sums[r]));
}

template <class Layout>
void add_column(const Rows& weights, const float* x, size_t length, float* out) {
  const auto room = std::make_unique_for_overwrite<Arranged[]>(length / kStep);
  const std::span column(room.get(), length / kStep);
  for (size_t i = 0; i < column.size(); ++i)
    arrange(x + i * kStep, std::max(Layout::kNibbles.bias, 1), column[i]);
  size_t r = 0;
  for (; r + kTileRows <= weights.count; r += kTileRows)
    add_nibble_tile<Layout, kTileRows>(weights, r, column, out);
  for (; r < weights.count; ++r) add_nibble_tile<Layout, 1>(weights, r, column, out);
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
