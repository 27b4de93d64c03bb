// Loops over vectors, and loads of each stored type. Included once for each instruction set.
#if defined(ETSIM_SIMD_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef ETSIM_SIMD_LANES
#undef ETSIM_SIMD_LANES
#else
#define ETSIM_SIMD_LANES
#endif

#include <hwy/highway.h>

#include "kernels/host/half.hpp"
#include "kernels/host/optimisations.hpp"
#include "kernels/tensor.hpp"

HWY_BEFORE_NAMESPACE();
namespace etsim::kernels::host::simd::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Widest = hn::CappedTag<float, 16>;
using Floats = hn::Vec<Widest>;
constexpr Widest kFloats;
constexpr size_t kLanes = hn::MaxLanes(kFloats);

// Calls `step(tag, i)` so as to cover [i, count): with the widest vectors, then 8 lanes, 4, and single
// elements.
template <size_t kWidth = kLanes, class Step>
HWY_INLINE void cascade(size_t i, size_t count, Step step) {
  for (; i + kWidth <= count; i += kWidth) step(hn::CappedTag<float, kWidth>(), i);
  if constexpr (kWidth > 1) cascade<(kWidth > 4 ? kWidth / 2 : 1)>(i, count, step);
}

struct Sum {
  template <class Vector>
  HWY_INLINE Vector operator()(Vector a, Vector b) const {
    return hn::Add(a, b);
  }
};

// Takes elements [i, count) into `partial` with `partial = step(tag, i, partial)`, and merges its lanes.
// Merging halves the vector again and again, so the tail cascades through those widths at no extra cost.
template <class Tag, class Merge, class Step>
HWY_INLINE float finish_reduction(Tag tag, hn::Vec<Tag> partial, size_t i, size_t count, Merge merge,
                                  Step step) {
  constexpr size_t kWidth = hn::MaxLanes(Tag());
  if constexpr (kWidth != 2) {
    for (; i + kWidth <= count && (kWidth == kLanes || kWidth == 1 || optimisations.cascading_tails);
         i += kWidth) {
      partial = step(tag, i, partial);
    }
  }
  if constexpr (kWidth == 1) {
    return hn::GetLane(partial);
  } else {
    // Unqualified, because the scalar target does not declare these.
    const hn::Half<Tag> half;
    return finish_reduction(half, merge(LowerHalf(half, partial), UpperHalf(half, partial)), i, count, merge,
                            step);
  }
}

HWY_INLINE float sum_of_lanes(Floats vector) {
  return finish_reduction(kFloats, vector, 0, 0, Sum(), [](auto, size_t, auto sum) HWY_ATTR { return sum; });
}

// Integer code, because Highway's conversion gives different bits on different hosts.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_halves(Tag tag, const uint16_t* halves) {
  const hn::RebindToSigned<Tag> integers;
  const auto half = hn::PromoteTo(integers, hn::LoadU(hn::Rebind<uint16_t, Tag>(), halves));
  const auto magnitude = hn::And(half, hn::Set(integers, kHalfSign - 1));
  const auto rebias =
      hn::IfThenElse(hn::Lt(magnitude, hn::Set(integers, kHalfInfinity)), hn::Set(integers, kExponentRebias),
                     hn::Set(integers, 2 * kExponentRebias));
  auto bits = hn::Add(hn::ShiftLeft<kDroppedFractionBits>(magnitude), rebias);
  bits = hn::IfThenZeroElse(hn::Lt(magnitude, hn::Set(integers, kSmallestNormalHalf)), bits);
  return hn::BitCast(tag, hn::Or(bits, hn::ShiftLeft<16>(hn::And(half, hn::Set(integers, kHalfSign)))));
}

// Weights `first` and on of a Q8_0 block, without its scale.
HWY_INLINE Floats load_q8_0(const std::byte* block, size_t first) {
  const auto* weights = reinterpret_cast<const int8_t*>(block + kQ8ScaleBytes);
  const auto bytes = hn::LoadU(hn::Rebind<int8_t, Widest>(), weights + first);
  return hn::ConvertTo(kFloats, hn::PromoteTo(hn::RebindToSigned<Widest>(), bytes));
}

HWY_INLINE uint16_t scale_of_q8_0(const std::byte* block) {
  uint16_t half = 0;
  hwy::CopyBytes<sizeof half>(block, &half);
  return half;
}

}  // namespace etsim::kernels::host::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
