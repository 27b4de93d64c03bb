// Highway compiles this file once for each instruction set, and picks one at the first call.
#include "kernels/host/simd.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "kernels/host/half.hpp"
#include "kernels/tensor.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/host/simd.cpp"
#include <hwy/foreach_target.h>  // must come before Highway's other headers

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace etsim::kernels::host::simd::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kMaxLanes = kQ8Weights / 2;
constexpr hn::CappedTag<float, kMaxLanes> kFloats;
constexpr hn::RebindToSigned<decltype(kFloats)> kIntegers;
constexpr hn::Rebind<uint16_t, decltype(kFloats)> kHalves;
constexpr hn::Rebind<int8_t, decltype(kFloats)> kBytes;
using Floats = hn::Vec<decltype(kFloats)>;
using Integers = hn::Vec<decltype(kIntegers)>;

// Loads a vector, without reading past the `left` elements that remain.
template <class Tag, class T>
HWY_INLINE auto load(Tag tag, const T* from, size_t left, T padding = {}) {
  if (HWY_LIKELY(left >= hn::Lanes(tag))) return hn::LoadU(tag, from);
  std::array<T, kMaxLanes> padded;
  padded.fill(padding);
  std::copy_n(from, left, padded.begin());
  return hn::LoadU(tag, padded.data());
}

template <class Tag, class T>
HWY_INLINE void store(hn::Vec<Tag> vector, Tag tag, T* to, size_t left) {
  if (HWY_LIKELY(left >= hn::Lanes(tag))) return hn::StoreU(vector, tag, to);
  std::array<T, kMaxLanes> padded;
  hn::StoreU(vector, tag, padded.data());
  std::copy_n(padded.begin(), left, to);
}

HWY_INLINE float sum_of_lanes(Floats vector) { return hn::GetLane(hn::SumOfLanes(kFloats, vector)); }

HWY_INLINE Integers integers(uint32_t value) { return hn::Set(kIntegers, static_cast<int32_t>(value)); }

template <class Operation>
HWY_INLINE void combine(const float* a, const float* b, float* out, size_t count, Operation operation) {
  for (size_t i = 0; i < count; i += hn::Lanes(kFloats)) {
    const size_t left = count - i;
    store(operation(load(kFloats, a + i, left), load(kFloats, b + i, left)), kFloats, out + i, left);
  }
}

void add(const float* a, const float* b, float* out, size_t count) {
  combine(a, b, out, count, [](Floats x, Floats y) HWY_ATTR { return hn::Add(x, y); });
}

void subtract(const float* a, const float* b, float* out, size_t count) {
  combine(a, b, out, count, [](Floats x, Floats y) HWY_ATTR { return hn::Sub(x, y); });
}

void multiply(const float* a, const float* b, float* out, size_t count) {
  combine(a, b, out, count, [](Floats x, Floats y) HWY_ATTR { return hn::Mul(x, y); });
}

void scale(const float* x, float factor, float* out, size_t count) {
  for (size_t i = 0; i < count; i += hn::Lanes(kFloats)) {
    store(hn::Mul(load(kFloats, x + i, count - i), hn::Set(kFloats, factor)), kFloats, out + i, count - i);
  }
}

void swiglu(const float* gate, const float* value, float* out, size_t count) {
  combine(gate, value, out, count, [](Floats g, Floats v) HWY_ATTR {
    const Floats exponent = hn::Min(hn::Neg(g), hn::Set(kFloats, 100.0F));  // Exp's domain ends at 104
    return hn::Div(hn::Mul(g, v), hn::Add(hn::Set(kFloats, 1.0F), hn::Exp(kFloats, exponent)));
  });
}

void geglu(const float* gate, const float* value, float* out, size_t count) {
  combine(gate, value, out, count, [](Floats g, Floats v) HWY_ATTR {
    // (1 + tanh u) / 2 = 1 / (1 + e^-2u)
    const Floats cubic = hn::MulAdd(hn::Mul(g, g), hn::Set(kFloats, 0.044715F), hn::Set(kFloats, 1.0F));
    const Floats exponent =
        hn::Min(hn::Mul(hn::Mul(g, cubic), hn::Set(kFloats, -1.5957691216F)), hn::Set(kFloats, 100.0F));
    return hn::Div(hn::Mul(g, v), hn::Add(hn::Set(kFloats, 1.0F), hn::Exp(kFloats, exponent)));
  });
}

constexpr float kMinusInfinity = -std::numeric_limits<float>::infinity();

float exponentials(const float* x, float shift, float* out, size_t count) {
  Floats sum = hn::Zero(kFloats);
  for (size_t i = 0; i < count; i += hn::Lanes(kFloats)) {
    const Floats shifted = hn::Sub(load(kFloats, x + i, count - i, kMinusInfinity), hn::Set(kFloats, shift));
    const Floats powers = hn::IfThenElse(hn::IsNaN(shifted), shifted, hn::Exp(kFloats, shifted));
    store(powers, kFloats, out + i, count - i);
    sum = hn::Add(sum, powers);
  }
  return sum_of_lanes(sum);
}

float largest(const float* x, size_t count) {
  Floats best = hn::Set(kFloats, kMinusInfinity);
  for (size_t i = 0; i < count; i += hn::Lanes(kFloats)) {
    best = hn::Max(best, load(kFloats, x + i, count - i, kMinusInfinity));
  }
  return hn::GetLane(hn::MaxOfLanes(kFloats, best));
}

float dot(const float* a, const float* b, size_t count) {
  Floats sum = hn::Zero(kFloats);
  for (size_t i = 0; i < count; i += hn::Lanes(kFloats)) {
    sum = hn::MulAdd(load(kFloats, a + i, count - i), load(kFloats, b + i, count - i), sum);
  }
  return sum_of_lanes(sum);
}

HWY_INLINE Floats block_scale(const std::byte* block) {
  uint16_t half = 0;
  std::memcpy(&half, block, sizeof half);
  return hn::Set(kFloats, widen(half));
}

HWY_INLINE Floats block_weights(const std::byte* block, size_t first) {
  const auto* weights = reinterpret_cast<const int8_t*>(block + kQ8ScaleBytes);
  return hn::ConvertTo(kFloats, hn::PromoteTo(kIntegers, hn::LoadU(kBytes, weights + first)));
}

float dot_q8_0(const std::byte* blocks, const float* x, size_t count) {
  Floats sum = hn::Zero(kFloats);
  for (size_t first = 0; first < count; first += kQ8Weights, blocks += kQ8BlockBytes) {
    Floats block_sum = hn::Zero(kFloats);
    for (size_t i = 0; i < kQ8Weights; i += hn::Lanes(kFloats)) {
      block_sum = hn::MulAdd(block_weights(blocks, i), hn::LoadU(kFloats, x + first + i), block_sum);
    }
    sum = hn::MulAdd(block_sum, block_scale(blocks), sum);
  }
  return sum_of_lanes(sum);
}

void dequantise_q8_0(const std::byte* blocks, float* out, size_t count) {
  for (size_t first = 0; first < count; first += kQ8Weights, blocks += kQ8BlockBytes) {
    for (size_t i = 0; i < kQ8Weights; i += hn::Lanes(kFloats)) {
      hn::StoreU(hn::Mul(block_weights(blocks, i), block_scale(blocks)), kFloats, out + first + i);
    }
  }
}

// Both conversions are integer code, because Highway's own give different bits on different hosts.
void widen_halves(const uint16_t* halves, float* out, size_t count) {
  for (size_t i = 0; i < count; i += hn::Lanes(kFloats)) {
    const Integers half = hn::PromoteTo(kIntegers, load(kHalves, halves + i, count - i));
    const Integers magnitude = hn::And(half, integers(kHalfSign - 1));
    const Integers rebias = hn::IfThenElse(hn::Lt(magnitude, integers(kHalfInfinity)),
                                           integers(kExponentRebias), integers(2 * kExponentRebias));
    Integers bits = hn::Add(hn::ShiftLeft<kDroppedFractionBits>(magnitude), rebias);
    bits = hn::IfThenZeroElse(hn::Lt(magnitude, integers(kSmallestNormalHalf)), bits);
    bits = hn::Or(bits, hn::ShiftLeft<16>(hn::And(half, integers(kHalfSign))));
    store(hn::BitCast(kFloats, bits), kFloats, out + i, count - i);
  }
}

void narrow_to_halves(const float* x, uint16_t* out, size_t count) {
  constexpr uint32_t kJustUnderHalfway = (1U << (kDroppedFractionBits - 1)) - 1;
  for (size_t i = 0; i < count; i += hn::Lanes(kFloats)) {
    const Floats values = load(kFloats, x + i, count - i);
    const Integers rebiased = hn::Sub(hn::BitCast(kIntegers, hn::Abs(values)), integers(kExponentRebias));
    const Integers odd = hn::And(hn::ShiftRight<kDroppedFractionBits>(rebiased), integers(1));
    const Integers rounded = hn::Add(rebiased, hn::Add(odd, integers(kJustUnderHalfway)));
    Integers half = hn::Min(hn::ShiftRight<kDroppedFractionBits>(rounded), integers(kHalfInfinity));
    half = hn::IfThenZeroElse(hn::Lt(half, integers(kSmallestNormalHalf)), half);
    half = hn::Or(half, hn::And(hn::ShiftRight<16>(hn::BitCast(kIntegers, values)), integers(kHalfSign)));
    half = hn::IfThenElse(hn::RebindMask(kIntegers, hn::IsNaN(values)), integers(kHalfNan), half);
    store(hn::DemoteTo(kHalves, half), kHalves, out + i, count - i);
  }
}

}  // namespace etsim::kernels::host::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace etsim::kernels::host::simd {

#define ETSIM_DISPATCH(Result, name, parameters, arguments) \
  HWY_EXPORT(name);                                         \
  Result name parameters { return HWY_DYNAMIC_DISPATCH(name) arguments; }

// clang-format off
ETSIM_DISPATCH(void, add, (const float* a, const float* b, float* out, size_t count), (a, b, out, count))
ETSIM_DISPATCH(void, subtract, (const float* a, const float* b, float* out, size_t count), (a, b, out, count))
ETSIM_DISPATCH(void, multiply, (const float* a, const float* b, float* out, size_t count), (a, b, out, count))
ETSIM_DISPATCH(void, scale, (const float* x, float factor, float* out, size_t count), (x, factor, out, count))
ETSIM_DISPATCH(void, geglu, (const float* gate, const float* value, float* out, size_t count),
               (gate, value, out, count))
ETSIM_DISPATCH(void, swiglu, (const float* gate, const float* value, float* out, size_t count),
               (gate, value, out, count))
ETSIM_DISPATCH(float, exponentials, (const float* x, float shift, float* out, size_t count),
               (x, shift, out, count))
ETSIM_DISPATCH(float, largest, (const float* x, size_t count), (x, count))
ETSIM_DISPATCH(float, dot, (const float* a, const float* b, size_t count), (a, b, count))
ETSIM_DISPATCH(float, dot_q8_0, (const std::byte* blocks, const float* x, size_t count), (blocks, x, count))
ETSIM_DISPATCH(void, widen_halves, (const uint16_t* halves, float* out, size_t count), (halves, out, count))
ETSIM_DISPATCH(void, narrow_to_halves, (const float* x, uint16_t* out, size_t count), (x, out, count))
ETSIM_DISPATCH(void, dequantise_q8_0, (const std::byte* blocks, float* out, size_t count), (blocks, out, count))
// clang-format on

}  // namespace etsim::kernels::host::simd
#endif
