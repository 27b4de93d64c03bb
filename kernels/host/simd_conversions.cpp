// Between floats and the types that tensors are stored in.
#include "kernels/host/simd.hpp"
#include "kernels/host/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/host/simd_conversions.cpp"
#include <hwy/foreach_target.h>  // must come before Highway's other headers

#include "kernels/host/simd_lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace etsim::kernels::host::simd::HWY_NAMESPACE {

void widen_halves(const uint16_t* halves, float* out, size_t count) {
  cascade(0, count,
          [=](auto tag, size_t i) HWY_ATTR { hn::StoreU(load_halves(tag, halves + i), tag, out + i); });
}

// Integer code, like the widening.
void narrow_to_halves(const float* x, uint16_t* out, size_t count) {
  constexpr uint32_t kJustUnderHalfway = (1U << (kDroppedFractionBits - 1)) - 1;
  cascade(0, count, [=](auto tag, size_t i) HWY_ATTR {
    const hn::RebindToSigned<decltype(tag)> integers;
    const hn::Rebind<uint16_t, decltype(tag)> halves;
    const auto values = hn::LoadU(tag, x + i);
    const auto rebiased = hn::Sub(hn::BitCast(integers, hn::Abs(values)), hn::Set(integers, kExponentRebias));
    const auto odd = hn::And(hn::ShiftRight<kDroppedFractionBits>(rebiased), hn::Set(integers, 1));
    const auto rounded = hn::Add(rebiased, hn::Add(odd, hn::Set(integers, kJustUnderHalfway)));
    auto half = hn::Min(hn::ShiftRight<kDroppedFractionBits>(rounded), hn::Set(integers, kHalfInfinity));
    half = hn::IfThenZeroElse(hn::Lt(half, hn::Set(integers, kSmallestNormalHalf)), half);
    half = hn::Or(half,
                  hn::And(hn::ShiftRight<16>(hn::BitCast(integers, values)), hn::Set(integers, kHalfSign)));
    half = hn::IfThenElse(hn::RebindMask(integers, hn::IsNaN(values)), hn::Set(integers, kHalfNan), half);
    hn::StoreU(hn::DemoteTo(halves, half), halves, out + i);
  });
}

void dequantise_q8_0(const std::byte* blocks, float* out, size_t count) {
  for (size_t first = 0; first < count; first += kQ8Weights, blocks += kQ8BlockBytes) {
    const Floats scale = hn::Set(kFloats, widen(scale_of_q8_0(blocks)));
    HWY_UNROLL(4)
    for (size_t i = 0; i < kQ8Weights; i += kLanes) {
      hn::StoreU(hn::Mul(load_q8_0(blocks, i), scale), kFloats, out + first + i);
    }
  }
}

}  // namespace etsim::kernels::host::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace etsim::kernels::host::simd {

// clang-format off
ETSIM_DISPATCH(void, widen_halves, (const uint16_t* halves, float* out, size_t count), (halves, out, count))
ETSIM_DISPATCH(void, narrow_to_halves, (const float* x, uint16_t* out, size_t count), (x, out, count))
ETSIM_DISPATCH(void, dequantise_q8_0,
               (const std::byte* blocks, float* out, size_t count),
               (blocks, out, count))
// clang-format on

}  // namespace etsim::kernels::host::simd
#endif
