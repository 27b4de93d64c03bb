#include "runtime/reference/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>
#include <tuple>
#include <vector>

#include "kernels/host/half.hpp"
#include "runtime/reference/error_pattern.hpp"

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
double f16_ulp(double expected, double actual) {
  constexpr double kSmallestNormal = 0x1p-14;
  constexpr int kFractionBits = 10;
  const double smaller = std::min(std::abs(expected), std::abs(actual));
  return smaller < kSmallestNormal ? kSmallestNormal : std::ldexp(1.0, std::ilogb(smaller) - kFractionBits);
}

class Judge {
 public:
  Judge(Type type, const Elements& expected, const Elements& actual, const Tolerance& tolerance,
        size_t row_length)
      : type_(type),
        expected_(expected),
        actual_(actual),
        tolerance_(tolerance),
        row_length_(row_length),
        group_length_((kFewestNeighbours + row_length - 1) / row_length * row_length),
        groups_(std::max<size_t>(1, expected.size() / group_length_)) {
    measure();
  }

  Comparison verdict(const std::optional<Terms>& terms) const {
    double nmse = squared_error_ == 0 ? 0 : squared_error_ / energy_;
    if (terms && nmse > kFloatNmseLimit) nmse = squared_error_ / std::max(energy_, terms->energy());
    const bool by_nmse = type_ != Type::f16 || tolerance_.halves_by_nmse;
    const bool too_inexact = by_nmse && nmse > tolerance_.nmse_limit;

    std::vector<bool> wrong(expected_.size());
    std::optional<size_t> worst;
    std::optional<double> coarse_limit;
    double worst_error = -1;
    double worst_part = 0;
    for_each_element([&](size_t i, const Group& group) {
      if (tolerance_.real_inputs && error(i) > 0)
        worst_part = std::max(worst_part, error(i) / std::max(group.mean, std::abs(expected_[i])));
      if (is_within(i, group, group.mean, tolerance_.element_limit)) return;
      if (!coarse_limit) coarse_limit = limit_at_this_precision();
      if (is_within(i, group, group.mean, *coarse_limit)) return;
      if (terms && !too_inexact && is_within(i, group, terms->size(i), *coarse_limit)) return;
      wrong[i] = true;
      if (error(i) > worst_error) std::tie(worst, worst_error) = std::pair(i, error(i));
    });

    const auto failure = [&](size_t i, std::string_view why) {
      const std::string where = worst ? "; " + describe_pattern(wrong, row_length_) : "";
      return Comparison{nmse, Mismatch{i, fmt::format("is {:.9g}, but the reference has {:.9g} ({}){}",
                                                      actual_[i], expected_[i], why, where)}};
    };
    if (worst && std::isinf(worst_error)) {
      nmse = worst_error;
      return failure(*worst, "both must be finite");
    }
    if (worst && tolerance_.kind == Kind::bits) return failure(*worst, "a copy must be exact");
    if (tolerance_.kind == Kind::arithmetic && energy_ == 0 && !tolerance_.real_inputs) {
      return failure(least_exact_, "a reference that is all zeros proves nothing");
    }
    if (too_inexact) {
      return failure(worst.value_or(least_exact_),
                     fmt::format("NMSE {:.2g}, limit {:.2g}{}", nmse, tolerance_.nmse_limit,
                                 worst ? "" : "; no element stands out"));
    }
    if (!worst) return {nmse, std::nullopt, worst_part};
    return failure(*worst, by_nmse ? "further apart than rounding explains" : "more than one F16 ULP apart");
  }

 private:
  static constexpr size_t kFewestNeighbours = 32;

  // A row, or as many short ones as give a mean that is worth something. The last takes what is left.
  struct Group {
    double mean = 0;
    double largest = 0;
  };

  size_t end_of(size_t group) const {
    return group + 1 == groups_.size() ? expected_.size() : (group + 1) * group_length_;
  }

  template <class Visit>
  void for_each_element(Visit visit) const {
    for (size_t group = 0, i = 0; group < groups_.size(); ++group) {
      for (const size_t end = end_of(group); i < end; ++i) visit(i, groups_[group]);
    }
  }

  // The chip flushes denormals, and what it makes of a NaN proves nothing.
  bool is_excused(size_t i, double difference) const {
    return tolerance_.real_inputs && (difference < std::numeric_limits<float>::min() ||
                                      expected_[i] == actual_[i] || std::isnan(expected_[i]));
  }

  double error(size_t i) const {
    const double difference = std::abs(expected_[i] - actual_[i]);
    if (is_excused(i, difference)) return 0;
    return std::isnan(difference) ? std::numeric_limits<double>::infinity() : difference;
  }

  void measure() {
    double overall = 0;
    double largest_error = 0;
    for (size_t number = 0, i = 0; number < groups_.size(); ++number) {
      Group& group = groups_[number];
      const size_t length = end_of(number) - i;
      for (const size_t end = end_of(number); i < end; ++i) {
        const double size = std::abs(expected_[i]);
        if (!std::isfinite(size)) continue;
        group.mean += size;
        group.largest = std::max(group.largest, size);
        energy_ += size * size;
        const double off = error(i);
        if (std::isinf(off)) continue;
        squared_error_ += off * off;
        if (off > largest_error) std::tie(least_exact_, largest_error) = std::pair(i, off);
      }
      group.mean /= static_cast<double>(std::max<size_t>(length, 1));
      overall += group.mean / static_cast<double>(groups_.size());
    }
    for (Group& group : groups_) {
      if (group.mean == 0) group.mean = overall;
    }
  }

  // What rounding to F16 and the angle leave of an element's error.
  double unexplained_error(size_t i, const Group& group) const {
    // An element of a rotated pair can be off by the angle times the pair's length.
    const double rotation = tolerance_.radians * std::numbers::sqrt2 * group.largest;
    const double rounding = type_ == Type::f16 ? f16_ulp(expected_[i], actual_[i]) : 0;
    return error(i) - rotation - rounding - tolerance_.flushed;
  }

  bool is_within(size_t i, const Group& group, double size, double limit) const {
    if (tolerance_.real_inputs && error(i) == 0) return true;
    if (expected_.bits(i) == actual_.bits(i)) {
      // A mask's infinities are copied on purpose.
      return tolerance_.kind == Kind::arithmetic ? std::isfinite(actual_[i]) : !std::isnan(actual_[i]);
    }
    return tolerance_.kind != Kind::bits && std::isfinite(error(i)) &&
           unexplained_error(i, group) <= limit * std::max(size, std::abs(expected_[i]));
  }

  // Rounding touches all elements alike, so the median tells a kernel's precision whatever a few mistakes do.
  double limit_at_this_precision() const {
    constexpr double kMedians = 24;  // 16 deviations of a normal distribution; real errors have longer tails
    if (tolerance_.coarse_element_limit <= tolerance_.element_limit) return tolerance_.element_limit;
    std::vector<float> errors;
    for_each_element([&](size_t i, const Group& group) {
      if (expected_[i] == 0 || std::isinf(error(i))) return;
      errors.push_back(static_cast<float>(error(i) / std::max(group.mean, std::abs(expected_[i]))));
    });
    if (errors.empty()) return tolerance_.element_limit;
    const auto median = errors.begin() + static_cast<ptrdiff_t>((errors.size() - 1) / 2);
    std::ranges::nth_element(errors, median);
    return std::clamp(kMedians * *median, tolerance_.element_limit, tolerance_.coarse_element_limit);
  }

  Type type_;
  const Elements& expected_;
  const Elements& actual_;
  const Tolerance& tolerance_;
  size_t row_length_;
  size_t group_length_;
  std::vector<Group> groups_;
  double energy_ = 0;
  double squared_error_ = 0;
  size_t least_exact_ = 0;
};

}  // namespace

Comparison compare(Type type, std::span<const std::byte> expected_bytes,
                   std::span<const std::byte> actual_bytes, const Tolerance& tolerance,
                   std::optional<size_t> row_length, const std::optional<Terms>& terms) {
  const Elements expected(type, expected_bytes);
  const Elements actual(type, actual_bytes);
  return Judge(type, expected, actual, tolerance, std::max<size_t>(1, row_length.value_or(expected.size())))
      .verdict(terms);
}

}  // namespace etsim::runtime
