// One value from a row.
#include <algorithm>
#include <limits>

#include "kernels/host/simd.hpp"
#include "kernels/host/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/host/simd_reductions.cpp"
#include <hwy/foreach_target.h>  // must come before Highway's other headers

#include <hwy/contrib/math/math-inl.h>

#include "kernels/host/simd_lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace etsim::kernels::host::simd::HWY_NAMESPACE {

// Four partial results, so that a step need not wait for the one before it.
template <class Merge, class Step>
HWY_INLINE float reduce(size_t i, size_t end, float identity, Merge merge, Step step) {
  Floats a = hn::Set(kFloats, identity);
  if (i + 4 * kLanes <= end) {
    Floats b = a;
    Floats c = a;
    Floats d = a;
    for (; i + 4 * kLanes <= end; i += 4 * kLanes) {
      a = step(kFloats, i, a);
      b = step(kFloats, i + kLanes, b);
      c = step(kFloats, i + 2 * kLanes, c);
      d = step(kFloats, i + 3 * kLanes, d);
    }
    a = merge(merge(a, b), merge(c, d));
  }
  return finish_reduction(kFloats, a, i, end, merge, step);
}

// Stretches of the row are added in double, so that the error does not grow with its length.
template <class Step>
HWY_INLINE double add_up(size_t count, Step step) {
  constexpr size_t kStretch = 256 * kLanes;
  double total = 0;
  for (size_t i = 0; i < count; i += kStretch)
    total += reduce(i, std::min(i + kStretch, count), 0, Sum(), step);
  return total;
}

double sum_of_squares(const float* x, size_t count) {
  return add_up(count, [=](auto tag, size_t i, auto sum) HWY_ATTR {
    const auto value = hn::LoadU(tag, x + i);
    return hn::MulAdd(value, value, sum);
  });
}

double centred_sum(const float* x, float centre, size_t count) {
  return add_up(count, [=](auto tag, size_t i, auto sum) HWY_ATTR {
    return hn::Add(sum, hn::Sub(hn::LoadU(tag, x + i), hn::Set(tag, centre)));
  });
}

double centred_sum_of_squares(const float* x, float centre, size_t count) {
  return add_up(count, [=](auto tag, size_t i, auto sum) HWY_ATTR {
    const auto deviation = hn::Sub(hn::LoadU(tag, x + i), hn::Set(tag, centre));
    return hn::MulAdd(deviation, deviation, sum);
  });
}

float largest(const float* x, size_t count) {
  return reduce(
      0, count, -std::numeric_limits<float>::infinity(),
      [](auto a, auto b) HWY_ATTR { return hn::Max(a, b); },
      [=](auto tag, size_t i, auto best) HWY_ATTR { return hn::Max(best, hn::LoadU(tag, x + i)); });
}

double exponentials(const float* x, float shift, float* out, size_t count) {
  cascade(0, count, [=](auto tag, size_t i) HWY_ATTR {
    const auto shifted = hn::Sub(hn::LoadU(tag, x + i), hn::Set(tag, shift));
    hn::StoreU(hn::IfThenElse(hn::IsNaN(shifted), shifted, hn::Exp(tag, shifted)), tag, out + i);
  });
  return centred_sum(out, 0, count);
}

}  // namespace etsim::kernels::host::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace etsim::kernels::host::simd {

// clang-format off
ETSIM_DISPATCH(double, sum_of_squares, (const float* x, size_t count), (x, count))
ETSIM_DISPATCH(double, centred_sum, (const float* x, float centre, size_t count), (x, centre, count))
ETSIM_DISPATCH(double, centred_sum_of_squares,
               (const float* x, float centre, size_t count),
               (x, centre, count))
ETSIM_DISPATCH(float, largest, (const float* x, size_t count), (x, count))
ETSIM_DISPATCH(double, exponentials,
               (const float* x, float shift, float* out, size_t count),
               (x, shift, out, count))
// clang-format on

}  // namespace etsim::kernels::host::simd
#endif
