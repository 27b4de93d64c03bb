// Series in plain double arithmetic, because libm's last bits differ between hosts.
#include <bit>
#include <numbers>

#include "soc/isa/softfloat.hpp"

namespace etsim::isa::fp {
namespace {

double value_of(uint32_t a) { return std::bit_cast<float>(a); }
uint32_t nearest_float(double value) { return std::bit_cast<uint32_t>(static_cast<float>(value)); }

uint32_t propagate_nan(uint32_t a, Environment env) {
  if (is_signalling(a)) env.flags |= kInvalid;
  return kNan;
}

}  // namespace

uint32_t exp2(uint32_t a, Environment env) {
  a = flush_input(a, env);
  if (is_nan(a)) return propagate_nan(a, env);
  const double x = value_of(a);
  if (x < -126) return 0;
  if (x >= 128) return kInfinity;
  const int whole = static_cast<int>(x + 200.5) - 200;
  const double y = (x - whole) * std::numbers::ln2;
  double sum = 1;
#pragma GCC unroll 12
  for (int term = 12; term > 0; --term) sum = 1 + sum * y * (1.0 / term);
  return nearest_float(sum * std::bit_cast<double>(static_cast<uint64_t>(whole + 1023) << 52));
}

uint32_t log2(uint32_t a, Environment env) {
  a = flush_input(a, env);
  if (is_nan(a)) return propagate_nan(a, env);
  if (is_zero(a)) return kSign | kInfinity;
  if ((a & kSign) != 0) {
    env.flags |= kInvalid;
    return kNan;
  }
  if (a == kInfinity) return a;
  int whole = exponent_of(a);
  double rest = value_of((a & 0x7f'ffff) | kOne);
  if (rest > std::numbers::sqrt2) {
    rest *= 0.5;
    ++whole;
  }
  const double z = (rest - 1) / (rest + 1);  // ln(rest) = 2 atanh(z)
  double sum = 0;
#pragma GCC unroll 9
  for (int power = 17; power > 0; power -= 2) sum = 1.0 / power + sum * z * z;
  return nearest_float(whole + 2 * std::numbers::log2e * z * sum);
}

uint32_t reciprocal(uint32_t a, Environment env) {
  constexpr uint32_t kLargestInvertible = 0x7e80'0000;  // 2^126
  a = flush_input(a, env);
  if (is_nan(a)) return propagate_nan(a, env);
  if (is_zero(a)) {
    env.flags |= kDivideByZero;
    return a | kInfinity;
  }
  if ((a & ~kSign) > kLargestInvertible) return a & kSign;
  return nearest_float(1 / value_of(a));
}

}  // namespace etsim::isa::fp
