#include "runtime/reference/likeness.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <cmath>
#include <cstring>

namespace etsim::runtime {
namespace {

// Small integers, and about half of all hashes, do not.
bool look_like_floats(std::span<const std::byte> bytes) {
  if (bytes.size() % sizeof(float) != 0) return false;
  for (size_t at = 0; at < bytes.size(); at += sizeof(float)) {
    float value = 0;
    std::memcpy(&value, &bytes[at], sizeof value);
    const float size = std::abs(value);
    if (value != 0 && !(size > 0x1p-100F && size < 0x1p40F)) return false;
  }
  return true;
}

}  // namespace

Comparison compare_alike(std::string_view type, size_t row_length, std::span<const std::byte> expected,
                         std::span<const std::byte> actual, double nmse_limit, std::string_view whose) {
  const auto [was, now] = std::ranges::mismatch(expected, actual);
  if (was == expected.end()) return {};
  if (type.empty() && look_like_floats(expected) && look_like_floats(actual)) type = "F32";
  if (type != "F32" && type != "F16") {
    const size_t at = was - expected.begin();
    return {1, Mismatch{at / 4, fmt::format("byte {} is {:#04x}, but {} has {:#04x}", at,
                                            std::to_integer<int>(*now), whose, std::to_integer<int>(*was))}};
  }
  // The coarse bound holds only where all elements are that inexact.
  const double deviation = std::sqrt(nmse_limit);
  const Tolerance tolerance{.nmse_limit = nmse_limit,
                            .halves_by_nmse = true,
                            .element_limit = kElementDeviations * deviation,
                            .coarse_element_limit = 4 * kElementDeviations * deviation,
                            .real_inputs = true};
  Comparison found = compare(type == "F32" ? Type::f32 : Type::f16, expected, actual, tolerance, row_length);
  if (auto& mismatch = found.mismatch) {
    const size_t length = std::max<size_t>(row_length, 1);
    mismatch->problem =
        fmt::format("element {} of row {} {}", mismatch->element % length, mismatch->element / length,
                    boost::replace_first_copy(mismatch->problem, "the reference", whose));
  }
  return found;
}

}  // namespace etsim::runtime
