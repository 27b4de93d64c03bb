// The chip's floating point on bit patterns: IEEE 754, except that denormal inputs and results are zero
// and that every NaN result is the canonical one.
#pragma once

#include <cstdint>

namespace etsim::isa::fp {

enum Rounding : uint8_t { kNearestEven, kTowardZero, kDown, kUp, kNearestAway, kDynamic = 7 };

inline constexpr uint32_t kInexact = 1;
inline constexpr uint32_t kUnderflow = 2;
inline constexpr uint32_t kOverflow = 4;
inline constexpr uint32_t kDivideByZero = 8;
inline constexpr uint32_t kInvalid = 16;
inline constexpr uint32_t kInputDenormal = 0x8000'0000;

inline constexpr uint32_t kSign = 0x8000'0000;
inline constexpr uint32_t kOne = 0x3f80'0000;
inline constexpr uint32_t kInfinity = 0x7f80'0000;
inline constexpr uint32_t kNan = 0x7fc0'0000;

struct Environment {
  uint8_t rounding;
  uint32_t& flags;
};

constexpr bool is_nan(uint32_t a) { return (a & ~kSign) > kInfinity; }
constexpr bool is_signalling(uint32_t a) { return is_nan(a) && (a & 0x40'0000) == 0; }
constexpr bool is_infinite(uint32_t a) { return (a & ~kSign) == kInfinity; }
constexpr bool is_zero(uint32_t a) { return (a & ~kSign) == 0; }
constexpr int exponent_of(uint32_t a) { return static_cast<int>(a >> 23 & 0xff) - 127; }
constexpr uint32_t significand_of(uint32_t a) { return is_zero(a) ? 0 : (a & 0x7f'ffff) | 0x80'0000; }

// Orders all numbers, with -0 below +0.
constexpr bool ordered_before(uint32_t a, uint32_t b) { return ((a | b) & kSign) != 0 ? a > b : a < b; }

inline uint32_t flush_input(uint32_t a, Environment env) {
  if ((a & kInfinity) != 0 || is_zero(a)) return a;
  env.flags |= kInputDenormal;
  return a & kSign;
}

// The float nearest, by the environment's rule, to significand * 2^exponent.
uint32_t round_to_float(uint32_t sign, int exponent, uint64_t significand, Environment env);

uint32_t multiply_add(uint32_t a, uint32_t b, uint32_t c, Environment env);
inline uint32_t add(uint32_t a, uint32_t b, Environment env) { return multiply_add(a, kOne, b, env); }
inline uint32_t subtract(uint32_t a, uint32_t b, Environment env) { return add(a, b ^ kSign, env); }
inline uint32_t multiply(uint32_t a, uint32_t b, Environment env) {
  return multiply_add(a, b, (a ^ b) & kSign, env);
}
uint32_t minimum(uint32_t a, uint32_t b, Environment env);
uint32_t maximum(uint32_t a, uint32_t b, Environment env);

// All ones for true.
uint32_t equal(uint32_t a, uint32_t b, Environment env);
uint32_t less(uint32_t a, uint32_t b, Environment env);
uint32_t less_or_equal(uint32_t a, uint32_t b, Environment env);

uint32_t classify(uint32_t a, Environment env);
uint32_t round_to_integral(uint32_t a, Environment env);
uint32_t fraction(uint32_t a, Environment env);
uint32_t from_signed(uint32_t a, Environment env);
uint32_t from_unsigned(uint32_t a, Environment env);
uint32_t to_signed(uint32_t a, Environment env);
uint32_t to_unsigned(uint32_t a, Environment env);
uint32_t from_half(uint32_t a, Environment env);
uint32_t to_half(uint32_t a, Environment env);

// Rounded to nearest. The card's table-driven results differ by at most 1, 2 and 1 in the last place.
uint32_t exp2(uint32_t a, Environment env);
uint32_t log2(uint32_t a, Environment env);
uint32_t reciprocal(uint32_t a, Environment env);

}  // namespace etsim::isa::fp
