// Arithmetic on dense arrays, in the widest SIMD that the host has. Nothing past an array's end is touched.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/tensor.hpp"

namespace etsim::kernels::host::simd {

// simd_elements.cpp. An output may be one of the inputs.
void add(const float* a, const float* b, float* out, size_t count);
void subtract(const float* a, const float* b, float* out, size_t count);
void multiply(const float* a, const float* b, float* out, size_t count);
void divide(const float* a, const float* b, float* out, size_t count);
void scale(const float* x, float factor, float* out, size_t count);
void scale_and_add(const float* x, float factor, const float* bias, float* out, size_t count);
// out = (x - centre - correction) * factor
void standardise(const float* x, float centre, float correction, float factor, float* out, size_t count);
void silu(const float* x, float* out, size_t count);
void sigmoid(const float* x, float* out, size_t count);
void gelu(const float* x, float* out, size_t count);
void swiglu(const float* gate, const float* value, float* out, size_t count);
void geglu(const float* gate, const float* value, float* out, size_t count);

// simd_reductions.cpp
double sum_of_squares(const float* x, size_t count);
double centred_sum(const float* x, float centre, size_t count);
double centred_sum_of_squares(const float* x, float centre, size_t count);
float largest(const float* x, size_t count);
// out = e^(x - shift), in place or not. Returns the sum.
double exponentials(const float* x, float shift, float* out, size_t count);

// simd_products.cpp
struct Rows {
  Type type;
  const std::byte* first;
  size_t stride;  // in bytes
  size_t count;
};
// The rows of weights and of x that are multiplied together. Only F32 weights take several of x at once.
inline constexpr size_t kTileRows = 4;
inline constexpr size_t kTileColumns = 3;
// out[c * out_stride + r] += weights[r] . x[c], for F32, F16 or Q8_0 weights and F32 x.
void add_products(const Rows& weights, const Rows& x, size_t length, float* out, size_t out_stride);
// out += the sum of factors[r] * rows[r], for F32 or F16 rows.
void add_scaled_rows(const Rows& rows, const float* factors, size_t length, float* out);

// simd_nibbles.cpp, for the other quantised formats. Their denormal scales count in full.
void dequantise_nibbles(Type type, const std::byte* blocks, float* out, size_t count);
// out[r] += weights[r] . x
void add_nibble_products(const Rows& weights, const float* x, size_t length, float* out);

// simd_rotation.cpp. A rotation may be in place.
// Pair i is elements i and i + pairs, or 2i and 2i + 1.
enum class Pairing { halves, neighbours };
// The cosine and sine of `position * speeds` whole turns, times `radius`, computed in double. Neighbours get
// an entry for each element, with the first sine of a pair negated.
void fill_rotation_tables(const double* speeds, double position, double radius, Pairing pairing,
                          float* cosines, float* sines, size_t pairs);
struct Heads {
  const float* x;
  size_t x_stride;  // in floats
  float* out;
  size_t out_stride;
  size_t count;
};
void rotate(Heads heads, Pairing pairing, const float* cosines, const float* sines, size_t pairs);

// simd_conversions.cpp
// Like the chip, these take denormal halves as zero and produce none. Narrowing rounds to nearest even.
void widen_halves(const uint16_t* halves, float* out, size_t count);
void narrow_to_halves(const float* x, uint16_t* out, size_t count);
void dequantise_q8_0(const std::byte* blocks, float* out, size_t count);

}  // namespace etsim::kernels::host::simd
