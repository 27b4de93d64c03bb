// Arithmetic on dense arrays, in the widest SIMD that the host has. An output may be one of the inputs.
#pragma once

#include <cstddef>
#include <cstdint>

namespace etsim::kernels::host::simd {

void add(const float* a, const float* b, float* out, size_t count);
void subtract(const float* a, const float* b, float* out, size_t count);
void multiply(const float* a, const float* b, float* out, size_t count);
void scale(const float* x, float factor, float* out, size_t count);
void geglu(const float* gate, const float* value, float* out, size_t count);
void swiglu(const float* gate, const float* value, float* out, size_t count);

// out = e^(x - shift). Returns the sum.
float exponentials(const float* x, float shift, float* out, size_t count);
float largest(const float* x, size_t count);

float dot(const float* a, const float* b, size_t count);
float dot_q8_0(const std::byte* blocks, const float* x, size_t count);

// Like the chip, these take denormal halves as zero and produce none. Narrowing rounds to nearest even.
void widen_halves(const uint16_t* halves, float* out, size_t count);
void narrow_to_halves(const float* x, uint16_t* out, size_t count);
void dequantise_q8_0(const std::byte* blocks, float* out, size_t count);

}  // namespace etsim::kernels::host::simd
