// RoPE's angles and rotations.
#include <numbers>

#include "kernels/host/simd.hpp"
#include "kernels/host/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/host/simd_rotation.cpp"
#include <hwy/foreach_target.h>  // must come before Highway's other headers

#include "kernels/host/simd_lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace etsim::kernels::host::simd::HWY_NAMESPACE {

// The Taylor series of cos x (from power 0) or of sin x / x (from power 1), to within 1e-12 up to pi / 4.
template <int kPower, class Tag>
HWY_INLINE hn::Vec<Tag> series(Tag tag, hn::Vec<Tag> square, double coefficient = 1) {
  if constexpr (kPower >= 12) {
    return hn::Set(tag, coefficient);
  } else {
    const auto rest = series<kPower + 2>(tag, square, -coefficient / ((kPower + 1) * (kPower + 2)));
    return hn::MulAdd(rest, square, hn::Set(tag, coefficient));
  }
}

// A quarter of the angle, doubled twice: that needs no choice of quadrant, and gives both functions at once.
template <class Tag>
HWY_INLINE void store_points(Tag tag, const double* speeds, double position, double radius, Pairing pairing,
                             float* cosines, float* sines) {
  const auto turns = hn::Mul(hn::LoadU(tag, speeds), hn::Set(tag, position));
  const auto quarter = hn::Mul(hn::Sub(turns, hn::Round(turns)), hn::Set(tag, std::numbers::pi / 2));
  const auto square = hn::Mul(quarter, quarter);
  auto cosine = series<0>(tag, square);
  auto sine = hn::Mul(series<1>(tag, square), quarter);
  HWY_UNROLL(2)
  for (int doubling = 0; doubling < 2; ++doubling) {
    const auto twice_sine = hn::Add(sine, sine);
    const auto next_cosine = hn::NegMulAdd(twice_sine, sine, hn::Set(tag, 1.0));
    sine = hn::Mul(twice_sine, cosine);
    cosine = next_cosine;
  }
  const hn::Rebind<float, Tag> floats;
  const auto x = hn::DemoteTo(floats, hn::Mul(cosine, hn::Set(tag, radius)));
  const auto y = hn::DemoteTo(floats, hn::Mul(sine, hn::Set(tag, radius)));
  if (pairing == Pairing::halves) {
    hn::StoreU(x, floats, cosines);
    hn::StoreU(y, floats, sines);
  } else {
    hn::StoreInterleaved2(x, x, floats, cosines);
    hn::StoreInterleaved2(hn::Neg(y), y, floats, sines);
  }
}

void fill_rotation_tables(const double* speeds, double position, double radius, Pairing pairing,
                          float* cosines, float* sines, size_t pairs) {
  const size_t entries = pairing == Pairing::halves ? 1 : 2;
  const auto fill = [&](auto tag, size_t i) HWY_ATTR {
    store_points(tag, speeds + i, position, radius, pairing, cosines + i * entries, sines + i * entries);
  };
  const hn::ScalableTag<double> doubles;
  size_t i = 0;
  for (; i + hn::Lanes(doubles) <= pairs; i += hn::Lanes(doubles)) fill(doubles, i);
  for (; i < pairs; ++i) fill(hn::CappedTag<double, 1>(), i);
}

HWY_INLINE void rotate_halves(const float* x, const float* cosines, const float* sines, float* out,
                              size_t pairs) {
  cascade(0, pairs, [=](auto tag, size_t i) HWY_ATTR {
    const auto first = hn::LoadU(tag, x + i);
    const auto second = hn::LoadU(tag, x + pairs + i);
    const auto cosine = hn::LoadU(tag, cosines + i);
    const auto sine = hn::LoadU(tag, sines + i);
    hn::StoreU(hn::NegMulAdd(second, sine, hn::Mul(first, cosine)), tag, out + i);
    hn::StoreU(hn::MulAdd(first, sine, hn::Mul(second, cosine)), tag, out + pairs + i);
  });
}

HWY_INLINE void rotate_neighbours(const float* x, const float* cosines, const float* sines, float* out,
                                  size_t pairs) {
  size_t i = 0;
#if HWY_TARGET != HWY_SCALAR
  HWY_UNROLL(4)
  for (; i < 2 * pairs / kLanes * kLanes; i += kLanes) {
    const Floats own = hn::LoadU(kFloats, x + i);
    const Floats across = hn::Mul(hn::Reverse2(kFloats, own), hn::LoadU(kFloats, sines + i));
    hn::StoreU(hn::MulAdd(own, hn::LoadU(kFloats, cosines + i), across), kFloats, out + i);
  }
#endif
  for (; i < 2 * pairs; i += 2) {
    const float first = x[i];
    const float second = x[i + 1];
    out[i] = first * cosines[i] + second * sines[i];
    out[i + 1] = second * cosines[i + 1] + first * sines[i + 1];
  }
}

void rotate(Heads heads, Pairing pairing, const float* cosines, const float* sines, size_t pairs) {
  for (size_t head = 0; head < heads.count; ++head) {
    const float* x = heads.x + head * heads.x_stride;
    float* out = heads.out + head * heads.out_stride;
    if (pairing == Pairing::halves) {
      rotate_halves(x, cosines, sines, out, pairs);
    } else {
      rotate_neighbours(x, cosines, sines, out, pairs);
    }
  }
}

}  // namespace etsim::kernels::host::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace etsim::kernels::host::simd {

// clang-format off
ETSIM_DISPATCH(void, fill_rotation_tables,
               (const double* speeds, double position, double radius, Pairing pairing, float* cosines,
                float* sines, size_t pairs),
               (speeds, position, radius, pairing, cosines, sines, pairs))
ETSIM_DISPATCH(void, rotate,
               (Heads heads, Pairing pairing, const float* cosines, const float* sines, size_t pairs),
               (heads, pairing, cosines, sines, pairs))
// clang-format on

}  // namespace etsim::kernels::host::simd
#endif
