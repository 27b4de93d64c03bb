// The fp16 step of the tensor unit. Its adder aligns three terms to the largest and truncates, so the result
// is not the exact sum rounded.
#include <algorithm>
#include <bit>

#include "soc/isa/softfloat.hpp"
#include "soc/tensor/commands.hpp"

namespace etsim::soc::tensor {
namespace {

namespace fp = isa::fp;

constexpr int kLowestExponent = -1000;
constexpr int kFractionBits = 25;

// significand * 2^(exponent - kFractionBits), with the exponent not renormalised.
struct Term {
  uint32_t sign;
  int exponent;
  int64_t significand;
};

Term product(uint32_t a, uint32_t b) {
  const int64_t significand = int64_t{fp::significand_of(a)} * fp::significand_of(b) >> (46 - kFractionBits);
  return {(a ^ b) & fp::kSign, significand == 0 ? kLowestExponent : fp::exponent_of(a) + fp::exponent_of(b),
          significand};
}

struct Aligned {
  int64_t floor;
  bool lost;
};

Aligned align(const Term& term, const Term& top) {
  const int shift = std::min(top.exponent - term.exponent, 62);
  const int64_t value = term.sign == top.sign ? term.significand : -term.significand;
  return {value >> shift, (value & ((int64_t{1} << shift) - 1)) != 0};
}

uint32_t accumulate(const Term& p1, const Term& p2, const Term& c, fp::Environment env) {
  const bool c_on_top = c.exponent >= std::max(p1.exponent, p2.exponent);
  const Term& top = c_on_top ? c : p1.exponent >= p2.exponent ? p1 : p2;
  const Term& last = c_on_top ? p1 : c;
  int64_t sum = 0;
  bool lost = false;
  for (const Term* term : {&p1, &p2, &c}) {
    const Aligned aligned = align(*term, top);
    sum += aligned.floor;
    lost |= aligned.lost;
  }
  if (lost) env.flags |= fp::kInexact;
  int64_t magnitude = sum >= 0 ? sum : -sum - lost;
  if (magnitude == 0) {
    if (!lost) return p1.sign & p2.sign & c.sign;
    const bool borrowed = last.sign != top.sign && align(last, top).lost;
    magnitude = (sum == 0) == borrowed ? 1 : 0;
  }
  return fp::round_to_float(sum >= 0 ? top.sign : top.sign ^ fp::kSign, top.exponent - kFractionBits,
                            magnitude, env);
}

bool is_finite(uint32_t a) { return fp::exponent_of(a) != 128; }

using Lanes = isa::SignedVector;

// A sum of three fits 32 bits. A sign is all ones or none.
struct Terms {
  Lanes sign;
  Lanes exponent;
  Lanes significand;
};

Terms products(Lanes a, Lanes b) {
  const Lanes a_exponent = a >> 10 & 31;
  const Lanes b_exponent = b >> 10 & 31;
  const Lanes is_number = (a_exponent != 0) & (b_exponent != 0);
  return {(a ^ b) << 16 >> 31, is_number ? a_exponent + b_exponent - 30 : Lanes{} + kLowestExponent,
          ((a & 0x3ff) | 0x400) * ((b & 0x3ff) | 0x400) << (kFractionBits - 20) & is_number};
}

Lanes larger(Lanes a, Lanes b) { return a > b ? a : b; }

}  // namespace

unsigned half_dot_lanes(uint32_t a, const isa::Vector& b, isa::Vector& c, unsigned lanes) {
  using Floats = float __attribute__((vector_size(isa::kVectorBytes)));
  const auto words_a = (Lanes)isa::broadcast(a);
  const auto words_b = (Lanes)b;
  const auto words_c = (Lanes)c;
  const Lanes c_exponent = words_c >> 23 & 255;
  const Terms p1 = products(words_a, words_b);
  const Terms p2 = products(words_a >> 16, words_b >> 16);
  const Terms addend{words_c >> 31, c_exponent != 0 ? c_exponent - 127 : Lanes{} + kLowestExponent,
                     ((words_c & 0x7f'ffff) | 0x80'0000) << (kFractionBits - 23) & (c_exponent != 0)};
  const Lanes top = larger(addend.exponent, larger(p1.exponent, p2.exponent));
  const Lanes top_sign = addend.exponent == top ? addend.sign : p1.exponent == top ? p1.sign : p2.sign;
  Lanes sum{};
  Lanes lost{};
  for (const Terms& term : {p1, p2, addend}) {
    const Lanes shift = -larger(term.exponent - top, Lanes{} - 30);
    const Lanes opposed = term.sign ^ top_sign;
    const Lanes value = (term.significand ^ opposed) - opposed;
    sum += value >> shift;
    lost |= (value & (((Lanes{} + 1) << shift) - 1)) != 0;
  }
  const Lanes magnitude = sum >= 0 ? sum : lost - sum;
  const Floats nearest = __builtin_convertvector(magnitude, Floats);
  const Lanes truncated = (Lanes)nearest + (__builtin_convertvector(nearest, Lanes) > magnitude);
  const Lanes exponent = (truncated >> 23) + top - kFractionBits;
  const auto is_infinite = [](Lanes halves) {
    return ((halves & 0x7c00) == 0x7c00) | ((halves & 0x7c00'0000) == 0x7c00'0000);
  };
  const Lanes is_rare = is_infinite(words_a) | is_infinite(words_b) | (c_exponent == 255) | (magnitude == 0) |
                        (exponent <= 0) | (exponent >= 255);
  const auto wanted = (Lanes)isa::lane_bits(lanes) & (words_b != 0);
  const isa::Vector result = ((isa::Vector)(top_sign ^ (sum < 0)) & fp::kSign) | (isa::Vector)exponent << 23 |
                             (isa::Vector)(truncated & 0x7f'ffff);
  c = (wanted & ~is_rare) != 0 ? result : c;
  const auto left =
      std::bit_cast<std::array<uint64_t, 4>>(wanted & is_rare & Lanes{1, 2, 4, 8, 16, 32, 64, 128});
  const uint64_t pairs = left[0] | left[1] | left[2] | left[3];
  return static_cast<unsigned>(pairs | pairs >> 32);
}

uint32_t half_dot(uint32_t a, uint32_t b, std::optional<uint32_t> c, uint32_t& flags) {
  const fp::Environment env{fp::kTowardZero, flags};
  const uint32_t a1 = fp::from_half(a, env);
  const uint32_t b1 = fp::from_half(b, env);
  const uint32_t a2 = fp::from_half(a >> 16, env);
  const uint32_t b2 = fp::from_half(b >> 16, env);
  // A product of two halves is exact in single precision.
  if (!c) return fp::multiply_add(a1, b1, fp::multiply(a2, b2, env), env);

  const uint32_t addend = fp::flush_input(*c, env);
  if (is_finite(a1) && is_finite(b1) && is_finite(a2) && is_finite(b2) && is_finite(addend)) {
    return accumulate(product(a1, b1), product(a2, b2), product(addend, fp::kOne), env);
  }
  bool positive = false;
  bool negative = false;
  bool nan = false;
  for (const uint32_t term : {fp::multiply(a1, b1, env), fp::multiply(a2, b2, env), addend}) {
    positive |= term == fp::kInfinity;
    negative |= term == (fp::kInfinity | fp::kSign);
    nan |= fp::is_nan(term);
  }
  if ((positive && negative) || fp::is_signalling(addend)) flags |= fp::kInvalid;
  if (nan || (positive && negative)) return fp::kNan;
  return fp::kInfinity | (negative ? fp::kSign : 0);
}

}  // namespace etsim::soc::tensor
