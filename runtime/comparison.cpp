#include "runtime/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "kernels/host/half.hpp"

namespace etsim::runtime {
namespace {

using Kind = Tolerance::Kind;

class Elements {
 public:
  Elements(Type type, std::span<const std::byte> bytes) : type_(type), bytes_(bytes) {}

  size_t size() const { return bytes_.size() / kernels::block_bytes(type_); }

  uint32_t bits(size_t i) const { return type_ == Type::f16 ? read<uint16_t>(i) : read<uint32_t>(i); }

  double operator[](size_t i) const {
    if (type_ == Type::i32) return read<int32_t>(i);
    return type_ == Type::f16 ? kernels::host::widen(read<uint16_t>(i)) : read<float>(i);
  }

 private:
  template <class Scalar>
  Scalar read(size_t i) const {
    Scalar value{};
    std::memcpy(&value, &bytes_[i * sizeof value], sizeof value);
    return value;
  }

  Type type_;
  std::span<const std::byte> bytes_;
};

// The chip flushes denormals, so the step from zero is the smallest normal value.
bool within_one_f16_ulp(double expected, double actual, double slack) {
  constexpr double kSmallestNormal = 0x1p-14;
  constexpr int kFractionBits = 10;
  const double smaller = std::min(std::abs(expected), std::abs(actual));
  const double ulp = smaller == 0 ? kSmallestNormal : std::ldexp(1.0, std::ilogb(smaller) - kFractionBits);
  return std::abs(expected - actual) <= ulp + slack;
}

struct Sums {
  double energy = 0;
  double squared_error = 0;
  double largest_value = 0;
  double largest_error = 0;
  size_t worst = 0;
};

Sums sum_finite(const Elements& expected, const Elements& actual) {
  Sums sums;
  for (size_t i = 0; i < expected.size(); ++i) {
    const double error = std::abs(expected[i] - actual[i]);
    if (!std::isfinite(error)) continue;
    sums.energy += expected[i] * expected[i];
    sums.squared_error += error * error;
    sums.largest_value = std::max(sums.largest_value, std::abs(expected[i]));
    if (error > sums.largest_error) {
      sums.largest_error = error;
      sums.worst = i;
    }
  }
  return sums;
}

}  // namespace

Comparison compare(Type type, std::span<const std::byte> expected_bytes,
                   std::span<const std::byte> actual_bytes, const Tolerance& tolerance) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Elements expected(type, expected_bytes);
  const Elements actual(type, actual_bytes);
  const Sums sums = sum_finite(expected, actual);
  const double nmse =
      sums.squared_error == 0 ? 0 : sums.squared_error / std::max(sums.energy, tolerance.least_energy);
  const auto failure = [&](double error, size_t i, std::string_view why) {
    return Comparison{error, Mismatch{i, fmt::format("is {:.9g}, but the reference has {:.9g} ({})",
                                                     actual[i], expected[i], why)}};
  };

  const bool is_arithmetic = tolerance.kind == Kind::arithmetic;
  const bool by_ulp = type == Type::f16 && !tolerance.halves_by_nmse;
  // An element of a rotated pair can be off by the relative error times the pair's length.
  const double slack = is_arithmetic ? std::sqrt(2 * tolerance.nmse_limit) * sums.largest_value : 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const bool same_bits = expected.bits(i) == actual.bits(i);
    if (!std::isfinite(expected[i]) || !std::isfinite(actual[i])) {
      // A mask's infinities are copied on purpose.
      if (!is_arithmetic && same_bits && std::isinf(actual[i])) continue;
      return failure(kInfinity, i, "both must be finite");
    }
    if (same_bits) continue;
    if (tolerance.kind == Kind::bits) return failure(nmse, i, "a copy must be exact");
    if (by_ulp && !within_one_f16_ulp(expected[i], actual[i], slack)) {
      return failure(nmse, i, "more than one F16 ULP apart");
    }
  }
  if (is_arithmetic && sums.energy == 0) {
    return failure(nmse, sums.worst, "a reference that is all zeros proves nothing");
  }
  if (!by_ulp && nmse > tolerance.nmse_limit) {
    return failure(nmse, sums.worst, fmt::format("NMSE {:.2g}, limit {:.2g}", nmse, tolerance.nmse_limit));
  }
  return {nmse, std::nullopt};
}

}  // namespace etsim::runtime
