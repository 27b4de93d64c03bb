// The chip's arithmetic on the host's vector unit: the same values, but no flags and only round to nearest.
#pragma once

#include "soc/isa/hart_state.hpp"
#include "soc/isa/softfloat.hpp"

#if defined(__AVX2__) && defined(__FMA__) && defined(__F16C__)
#include <immintrin.h>
#define ETSIM_HOST_SIMD 1
#else
#define ETSIM_HOST_SIMD 0
#endif

namespace etsim::isa::simd {

inline constexpr bool kAvailable = ETSIM_HOST_SIMD != 0;

// Makes this thread flush denormals as the chip does, for as long as it lives.
class ChipRounding {
 public:
  ChipRounding();
  ~ChipRounding();  // NOLINT(performance-trivially-destructible): only without AVX2
  ChipRounding(const ChipRounding&) = delete;
  ChipRounding& operator=(const ChipRounding&) = delete;

 private:
  [[maybe_unused]] unsigned saved_ = 0;
};

Vector multiply_add(Vector a, Vector b, Vector c);
Vector add(Vector a, Vector b);
Vector subtract(Vector a, Vector b);
Vector multiply(Vector a, Vector b);
Vector from_signed(Vector a);
Vector from_half(Vector a);

#if ETSIM_HOST_SIMD
inline ChipRounding::ChipRounding() : saved_(_mm_getcsr()) {
  _mm_setcsr(_MM_MASK_MASK | _MM_ROUND_NEAREST | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
}
inline ChipRounding::~ChipRounding() { _mm_setcsr(saved_); }

inline Vector canonical(__m256 value) {
  const __m256 is_nan = _mm256_cmp_ps(value, value, _CMP_UNORD_Q);
  return (Vector)_mm256_blendv_ps(value, (__m256)broadcast(fp::kNan), is_nan);
}

inline Vector multiply_add(Vector a, Vector b, Vector c) {
  return canonical(_mm256_fmadd_ps((__m256)a, (__m256)b, (__m256)c));
}
inline Vector add(Vector a, Vector b) { return canonical((__m256)a + (__m256)b); }
inline Vector subtract(Vector a, Vector b) { return canonical((__m256)a - (__m256)b); }
inline Vector multiply(Vector a, Vector b) { return canonical((__m256)a * (__m256)b); }
inline Vector from_signed(Vector a) { return (Vector)_mm256_cvtepi32_ps((__m256i)a); }

inline Vector from_half(Vector a) {
  const auto denormal = (Vector)((a & 0x7c00) == 0);
  const auto halves = (__m256i)(a & 0xffff & ~(denormal & 0x3ff));
  const __m128i packed =
      _mm_packus_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
  return canonical(_mm256_cvtph_ps(packed));
}
#else
inline ChipRounding::ChipRounding() = default;
inline ChipRounding::~ChipRounding() = default;
#endif

}  // namespace etsim::isa::simd
