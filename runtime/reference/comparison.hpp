// Whether a kernel's output is close enough to the reference, as a whole and in each element.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "runtime/graph/graph.hpp"

namespace etsim::runtime {

inline constexpr double kFloatNmseLimit = 1e-10;

// An element's size is its own magnitude or the mean of its row's, whichever is larger.
struct Tolerance {
  // From the strictest to the loosest.
  enum class Kind {
    bits,        // a copy: bit for bit
    narrowing,   // a copy that may round
    arithmetic,  // held to the NMSE limit
  };

  Kind kind = Kind::arithmetic;
  double nmse_limit = kFloatNmseLimit;
  bool halves_by_nmse = false;  // else F16 is judged by its elements alone

  // An element may be off by this part of its size, and in F16 by one ULP more.
  double element_limit = 1e-4;
  // Or by up to this part, if its neighbours are about as inexact: that is a lower precision, not a mistake.
  double coarse_element_limit = 0;
  double radians = 0;  // by which a rotation may be off
  double flushed = 0;  // a source's denormals, which a kernel may keep or not
  // The inputs are a program's, and not made to prove something: zeros, infinities and NaNs may be right.
  bool real_inputs = false;
};

// What a product or attention added up. Rounding errors scale with the terms, also when these happen to
// cancel. Asking takes another pass over the weights, so it is put off until a result looks wrong.
struct Terms {
  std::function<double()> energy;              // the sum of the squares of all, or 0 if unknown
  std::function<double(size_t element)> size;  // the root of that sum for one element
};

struct Mismatch {
  size_t element = 0;   // the worst
  std::string problem;  // with both values, and with how many elements are wrong and where
};

struct Comparison {
  double nmse = 0;
  std::optional<Mismatch> mismatch;
  double worst_element = 0;  // as a part of its size. Only for real inputs that pass
};

// Both arrays hold the same number of F32, F16 or I32 elements, side by side, in one row unless a length is
// given. A NaN never passes. In arithmetic, neither does an infinity or a reference that is all zeros,
// unless the inputs are real.
Comparison compare(Type type, std::span<const std::byte> expected_bytes,
                   std::span<const std::byte> actual_bytes, const Tolerance& tolerance,
                   std::optional<size_t> row_length = std::nullopt, const std::optional<Terms>& terms = {});

}  // namespace etsim::runtime
