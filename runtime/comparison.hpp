// Whether a kernel's output is close enough to the reference.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "runtime/graph.hpp"

namespace etsim::runtime {

inline constexpr double kFloatNmseLimit = 1e-10;

struct Tolerance {
  // From the strictest to the loosest.
  enum class Kind {
    bits,        // a copy: bit for bit
    narrowing,   // a copy that may round. F16: within one ULP
    arithmetic,  // F32: within the NMSE limit. F16: within one ULP of a value that is
  };

  Kind kind = Kind::arithmetic;
  double nmse_limit = kFloatNmseLimit;
  bool halves_by_nmse = false;  // F16 is held to the NMSE limit instead of to a ULP
  double least_energy = 0;      // replaces the reference's sum of squares in the NMSE, if it is larger
};

struct Mismatch {
  size_t element = 0;
  std::string problem;  // with both values
};

struct Comparison {
  double nmse = 0;
  std::optional<Mismatch> mismatch;
};

// Both arrays hold the same number of F32, F16 or I32 elements, side by side. A NaN never passes. In
// arithmetic, neither does an infinity or a reference that is all zeros.
Comparison compare(Type type, std::span<const std::byte> expected_bytes,
                   std::span<const std::byte> actual_bytes, const Tolerance& tolerance);

}  // namespace etsim::runtime
