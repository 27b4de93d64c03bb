// Functions of each element alone.
#include "kernels/host/simd.hpp"
#include "kernels/host/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/host/simd_elements.cpp"
#include <hwy/foreach_target.h>  // must come before Highway's other headers

#include <hwy/contrib/math/math-inl.h>

#include "kernels/host/simd_lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace etsim::kernels::host::simd::HWY_NAMESPACE {

// out = function(tag, inputs...)
template <class Function, class... Inputs>
HWY_INLINE void map(float* out, size_t count, Function function, const Inputs*... inputs) {
  cascade(0, count, [=](auto tag, size_t i) HWY_ATTR {
    hn::StoreU(function(tag, hn::LoadU(tag, inputs + i)...), tag, out + i);
  });
}

void add(const float* a, const float* b, float* out, size_t count) {
  map(
      out, count, [](auto, auto x, auto y) HWY_ATTR { return hn::Add(x, y); }, a, b);
}

void subtract(const float* a, const float* b, float* out, size_t count) {
  map(
      out, count, [](auto, auto x, auto y) HWY_ATTR { return hn::Sub(x, y); }, a, b);
}

void multiply(const float* a, const float* b, float* out, size_t count) {
  map(
      out, count, [](auto, auto x, auto y) HWY_ATTR { return hn::Mul(x, y); }, a, b);
}

void divide(const float* a, const float* b, float* out, size_t count) {
  map(
      out, count, [](auto, auto x, auto y) HWY_ATTR { return hn::Div(x, y); }, a, b);
}

void scale(const float* x, float factor, float* out, size_t count) {
  map(
      out, count, [=](auto tag, auto v) HWY_ATTR { return hn::Mul(v, hn::Set(tag, factor)); }, x);
}

void scale_and_add(const float* x, float factor, const float* bias, float* out, size_t count) {
  const auto function = [=](auto tag, auto v, auto b)
                            HWY_ATTR { return hn::MulAdd(v, hn::Set(tag, factor), b); };
  map(out, count, function, x, bias);
}

void standardise(const float* x, float centre, float correction, float factor, float* out, size_t count) {
  const auto function = [=](auto tag, auto v) HWY_ATTR {
    return hn::Mul(hn::Sub(hn::Sub(v, hn::Set(tag, centre)), hn::Set(tag, correction)), hn::Set(tag, factor));
  };
  map(out, count, function, x);
}

// x / (1 + e^-steepness)
template <class Tag, class Vector>
HWY_INLINE Vector times_sigmoid(Tag tag, Vector x, Vector steepness) {
  const Vector exponent = hn::Min(hn::Neg(steepness), hn::Set(tag, 100.0F));  // Exp's domain ends at 104
  return hn::Div(x, hn::Add(hn::Set(tag, 1.0F), hn::Exp(tag, exponent)));
}

// GELU is x (1 + tanh u) / 2, which is x / (1 + e^-2u) without the cancellation. This is 2u.
template <class Tag, class Vector>
HWY_INLINE Vector gelu_steepness(Tag tag, Vector x) {
  constexpr double kLinear = 1.5957691216057308;  // 2 sqrt(2 / pi)
  constexpr double kCubic = kLinear * 0.044715;
  return hn::Mul(x, hn::MulAdd(hn::Mul(x, x), hn::Set(tag, kCubic), hn::Set(tag, kLinear)));
}

void silu(const float* x, float* out, size_t count) {
  map(
      out, count, [](auto tag, auto g) HWY_ATTR { return times_sigmoid(tag, g, g); }, x);
}

void sigmoid(const float* x, float* out, size_t count) {
  map(
      out, count, [](auto tag, auto g) HWY_ATTR { return times_sigmoid(tag, hn::Set(tag, 1.0F), g); }, x);
}

void gelu(const float* x, float* out, size_t count) {
  map(
      out, count, [](auto tag, auto g) HWY_ATTR { return times_sigmoid(tag, g, gelu_steepness(tag, g)); }, x);
}

void swiglu(const float* gate, const float* value, float* out, size_t count) {
  const auto function = [](auto tag, auto g, auto v)
                            HWY_ATTR { return times_sigmoid(tag, hn::Mul(g, v), g); };
  map(out, count, function, gate, value);
}

void geglu(const float* gate, const float* value, float* out, size_t count) {
  const auto function = [](auto tag, auto g, auto v)
                            HWY_ATTR { return times_sigmoid(tag, hn::Mul(g, v), gelu_steepness(tag, g)); };
  map(out, count, function, gate, value);
}

}  // namespace etsim::kernels::host::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace etsim::kernels::host::simd {

// clang-format off
ETSIM_DISPATCH(void, add, (const float* a, const float* b, float* out, size_t count), (a, b, out, count))
ETSIM_DISPATCH(void, subtract, (const float* a, const float* b, float* out, size_t count), (a, b, out, count))
ETSIM_DISPATCH(void, multiply, (const float* a, const float* b, float* out, size_t count), (a, b, out, count))
ETSIM_DISPATCH(void, divide, (const float* a, const float* b, float* out, size_t count), (a, b, out, count))
ETSIM_DISPATCH(void, scale, (const float* x, float factor, float* out, size_t count), (x, factor, out, count))
ETSIM_DISPATCH(void, scale_and_add,
               (const float* x, float factor, const float* bias, float* out, size_t count),
               (x, factor, bias, out, count))
ETSIM_DISPATCH(void, standardise,
               (const float* x, float centre, float correction, float factor, float* out, size_t count),
               (x, centre, correction, factor, out, count))
ETSIM_DISPATCH(void, silu, (const float* x, float* out, size_t count), (x, out, count))
ETSIM_DISPATCH(void, sigmoid, (const float* x, float* out, size_t count), (x, out, count))
ETSIM_DISPATCH(void, gelu, (const float* x, float* out, size_t count), (x, out, count))
ETSIM_DISPATCH(void, swiglu,
               (const float* gate, const float* value, float* out, size_t count),
               (gate, value, out, count))
ETSIM_DISPATCH(void, geglu,
               (const float* gate, const float* value, float* out, size_t count),
               (gate, value, out, count))
// clang-format on

}  // namespace etsim::kernels::host::simd
#endif
