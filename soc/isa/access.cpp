#include "soc/isa/access.hpp"

#include <algorithm>

#include "soc/isa/softfloat.hpp"

namespace etsim::isa {
namespace {

// Unlike fmin.ps and fmax.ps, it keeps denormals and lets a signalling NaN win.
uint32_t float_extreme(uint32_t a, uint32_t b, bool smallest) {
  if (fp::is_signalling(a) || fp::is_signalling(b) || (fp::is_nan(a) && fp::is_nan(b))) return fp::kNan;
  if (fp::is_nan(a) || fp::is_nan(b)) return fp::is_nan(a) ? b : a;
  return fp::ordered_before(a, b) == smallest ? a : b;
}

uint64_t combine(Atomic operation, int64_t a, int64_t b, int64_t expected) {
  switch (operation) {
    case Atomic::add: return static_cast<uint64_t>(a) + b;
    case Atomic::swap: return b;
    case Atomic::bit_and: return a & b;
    case Atomic::bit_or: return a | b;
    case Atomic::bit_xor: return a ^ b;
    case Atomic::min: return std::min(a, b);
    case Atomic::max: return std::max(a, b);
    case Atomic::min_unsigned: return std::min<uint64_t>(a, b);
    case Atomic::max_unsigned: return std::max<uint64_t>(a, b);
    case Atomic::compare_swap: return a == expected ? b : a;
    default: return float_extreme(a, b, operation == Atomic::min_float);
  }
}

}  // namespace

uint64_t atomic_result(Atomic operation, unsigned size, uint64_t old, uint64_t operand, uint64_t expected) {
  const unsigned width = 8 * size;
  return bits(
      combine(operation, sign_extend(old, width), sign_extend(operand, width), sign_extend(expected, width)),
      width - 1, 0);
}

}  // namespace etsim::isa
