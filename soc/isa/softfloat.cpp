#include "soc/isa/softfloat.hpp"

#include <bit>

namespace etsim::isa::fp {
namespace {

struct Format {
  int precision;  // with the hidden bit
  int bias;
  uint32_t sign;
  uint32_t infinity;
};
constexpr Format kSingle{24, 127, kSign, kInfinity};
constexpr Format kHalf{11, 15, 0x8000, 0x7c00};
constexpr uint32_t kHalfNan = 0x7e00;

// Keeps in bit 0 whether anything was lost.
uint64_t shift_right_sticky(uint64_t value, int count) {
  if (count >= 64) return value != 0;
  return value >> count | ((value & ((uint64_t{1} << count) - 1)) != 0);
}

// `dropped` is the lost fraction of a last place, times 2^64.
bool rounds_up(bool negative, uint64_t kept, uint64_t dropped, uint8_t rounding) {
  constexpr uint64_t kHalfway = uint64_t{1} << 63;
  switch (rounding) {
    case kNearestEven: return dropped > kHalfway || (dropped == kHalfway && (kept & 1) != 0);
    case kNearestAway: return dropped >= kHalfway;
    case kDown: return negative && dropped != 0;
    case kUp: return !negative && dropped != 0;
    default: return false;
  }
}

uint32_t round_to(const Format& format, bool negative, int exponent, uint64_t significand, Environment env) {
  const uint32_t sign = negative ? format.sign : 0;
  if (significand == 0) return sign;
  const int leading = std::countl_zero(significand);
  significand <<= leading;
  int biased = exponent + 63 - leading + format.bias;
  uint64_t kept = significand >> (64 - format.precision);
  const uint64_t dropped = significand << format.precision;
  kept += rounds_up(negative, kept, dropped, env.rounding);
  if (kept >> format.precision != 0) {
    kept >>= 1;
    ++biased;
  }
  if (dropped != 0) env.flags |= kInexact;
  if (biased < 1) {
    env.flags |= kUnderflow | kInexact;
    return sign;
  }
  if (biased > 2 * format.bias) {
    env.flags |= kOverflow | kInexact;
    const bool to_infinity = rounds_up(negative, 1, ~uint64_t{0}, env.rounding);
    return sign | (to_infinity ? format.infinity : format.infinity - 1);
  }
  return sign | ((static_cast<uint32_t>(biased - 1) << (format.precision - 1)) + static_cast<uint32_t>(kept));
}

// The magnitude of a number below 2^40, rounded to an integer.
uint64_t rounded_magnitude(uint32_t a, uint8_t rounding, bool& inexact) {
  const int shift = 23 - exponent_of(a);
  const uint64_t significand = significand_of(a);
  if (shift <= 0) return significand << -shift;
  const uint64_t fixed = shift_right_sticky(significand << 32, shift);
  const uint64_t dropped = fixed << 32;
  inexact = dropped != 0;
  return (fixed >> 32) + rounds_up((a & kSign) != 0, fixed >> 32, dropped, rounding);
}

uint32_t to_integer(uint32_t a, int64_t lowest, int64_t highest, Environment env) {
  a = flush_input(a, env);
  const bool negative = (a & kSign) != 0 && !is_nan(a);
  if (exponent_of(a) < 40) {
    bool inexact = false;
    const auto magnitude = static_cast<int64_t>(rounded_magnitude(a, env.rounding, inexact));
    const int64_t value = negative ? -magnitude : magnitude;
    if (value >= lowest && value <= highest) {
      if (inexact) env.flags |= kInexact;
      return static_cast<uint32_t>(value);
    }
  }
  env.flags |= kInvalid;
  return static_cast<uint32_t>(negative ? lowest : highest);
}

uint32_t extreme(uint32_t a, uint32_t b, bool smallest, Environment env) {
  a = flush_input(a, env);
  b = flush_input(b, env);
  if (is_signalling(a) || is_signalling(b)) env.flags |= kInvalid;
  if (is_nan(a)) return is_nan(b) ? kNan : b;
  if (is_nan(b)) return a;
  return ordered_before(a, b) == smallest ? a : b;
}

uint32_t compare(uint32_t a, uint32_t b, bool if_less, bool if_equal, Environment env) {
  a = flush_input(a, env);
  b = flush_input(b, env);
  if (is_nan(a) || is_nan(b)) {
    if (if_less || is_signalling(a) || is_signalling(b)) env.flags |= kInvalid;
    return 0;
  }
  const bool same = a == b || is_zero(a | b);
  return (same ? if_equal : if_less && ordered_before(a, b)) ? ~0U : 0;
}

uint32_t multiply_add_special(uint32_t a, uint32_t b, uint32_t c, Environment env) {
  const bool infinite_product = is_infinite(a) || is_infinite(b);
  const bool undefined_product = infinite_product && (is_zero(a) || is_zero(b));
  if (undefined_product || is_signalling(a) || is_signalling(b) || is_signalling(c)) env.flags |= kInvalid;
  if (undefined_product || is_nan(a) || is_nan(b) || is_nan(c)) return kNan;
  if (!infinite_product) return c;
  const uint32_t product = ((a ^ b) & kSign) | kInfinity;
  if (c != (product ^ kSign)) return product;
  env.flags |= kInvalid;
  return kNan;
}

}  // namespace

uint32_t round_to_float(uint32_t sign, int exponent, uint64_t significand, Environment env) {
  return round_to(kSingle, sign != 0, exponent, significand, env);
}

uint32_t multiply_add(uint32_t a, uint32_t b, uint32_t c, Environment env) {
  a = flush_input(a, env);
  b = flush_input(b, env);
  c = flush_input(c, env);
  if (exponent_of(a) == 128 || exponent_of(b) == 128 || exponent_of(c) == 128) {
    return multiply_add_special(a, b, c, env);
  }
  const uint32_t product_sign = (a ^ b) & kSign;
  const uint32_t addend_sign = c & kSign;
  const uint32_t cancelled = env.rounding == kDown ? kSign : 0;
  // Both terms start just below bit 62. Their low zeros keep the sum exact whenever it can cancel.
  uint64_t product = uint64_t{significand_of(a)} * significand_of(b) << 14;
  uint64_t addend = uint64_t{significand_of(c)} << 38;
  if (product == 0) return addend != 0 || product_sign == addend_sign ? c : cancelled;

  int exponent = exponent_of(a) + exponent_of(b) - 60;
  const int addend_exponent = exponent_of(c) - 61;
  if (addend != 0 && addend_exponent > exponent) {
    product = shift_right_sticky(product, addend_exponent - exponent);
    exponent = addend_exponent;
  } else if (addend != 0) {
    addend = shift_right_sticky(addend, exponent - addend_exponent);
  }
  if (product_sign == addend_sign) return round_to_float(product_sign, exponent, product + addend, env);
  if (product == addend) return cancelled;
  return product > addend ? round_to_float(product_sign, exponent, product - addend, env)
                          : round_to_float(addend_sign, exponent, addend - product, env);
}

uint32_t minimum(uint32_t a, uint32_t b, Environment env) { return extreme(a, b, true, env); }
uint32_t maximum(uint32_t a, uint32_t b, Environment env) { return extreme(a, b, false, env); }
uint32_t equal(uint32_t a, uint32_t b, Environment env) { return compare(a, b, false, true, env); }
uint32_t less(uint32_t a, uint32_t b, Environment env) { return compare(a, b, true, false, env); }
uint32_t less_or_equal(uint32_t a, uint32_t b, Environment env) { return compare(a, b, true, true, env); }

uint32_t classify(uint32_t a, Environment /*env*/) {
  if (is_nan(a)) return is_signalling(a) ? 1U << 8 : 1U << 9;
  unsigned rank = 2;  // by magnitude: zero, denormal, normal, infinite
  if (exponent_of(a) == -127) rank = is_zero(a) ? 0 : 1;
  if (is_infinite(a)) rank = 3;
  return 1U << ((a & kSign) != 0 ? 3 - rank : 4 + rank);
}

uint32_t round_to_integral(uint32_t a, Environment env) {
  a = flush_input(a, env);
  if (is_signalling(a)) env.flags |= kInvalid;
  if (is_nan(a)) return kNan;
  if (exponent_of(a) >= 23) return a;
  bool inexact = false;
  const uint64_t magnitude = rounded_magnitude(a, env.rounding, inexact);
  if (inexact) env.flags |= kInexact;
  return round_to_float(a & kSign, 0, magnitude, env);
}

uint32_t fraction(uint32_t a, Environment env) {
  a = flush_input(a, env);
  if (is_signalling(a)) env.flags |= kInvalid;
  if (is_nan(a)) return kNan;
  const int exponent = exponent_of(a);
  if (exponent < 0) return a;
  if (exponent >= 23) return a & kSign;
  return round_to_float(a & kSign, exponent - 23, a & ((1U << (23 - exponent)) - 1), env);
}

uint32_t from_signed(uint32_t a, Environment env) {
  return round_to_float(a & kSign, 0, (a & kSign) != 0 ? 0U - a : a, env);
}
uint32_t from_unsigned(uint32_t a, Environment env) { return round_to_float(0, 0, a, env); }
uint32_t to_signed(uint32_t a, Environment env) { return to_integer(a, INT32_MIN, INT32_MAX, env); }
uint32_t to_unsigned(uint32_t a, Environment env) { return to_integer(a, 0, UINT32_MAX, env); }

uint32_t from_half(uint32_t a, Environment env) {
  const uint32_t sign = (a & kHalf.sign) << 16;
  const uint32_t magnitude = a & 0x7fff;
  if (magnitude > kHalf.infinity) {
    if (magnitude < kHalfNan) env.flags |= kInvalid;
    return kNan;
  }
  if (magnitude == kHalf.infinity) return sign | kInfinity;
  if (magnitude >= 0x400) return sign | ((magnitude << 13) + ((kSingle.bias - kHalf.bias) << 23));
  if (magnitude != 0) env.flags |= kInputDenormal;
  return sign;
}

uint32_t to_half(uint32_t a, Environment env) {
  a = flush_input(a, env);
  if (is_signalling(a)) env.flags |= kInvalid;
  if (is_nan(a)) return kHalfNan;
  if (is_infinite(a)) return (a & kSign) >> 16 | kHalf.infinity;
  return round_to(kHalf, (a & kSign) != 0, exponent_of(a) - 23, significand_of(a), env);
}

}  // namespace etsim::isa::fp
