// The read-only table from which a random program takes its operands.
#pragma once

#include "tests/soc/random/source.hpp"

namespace etsim::test {

// Long sums of special values are nearly all NaN, so the table keeps ordinary numbers apart.
enum class Values { ordinary_floats, special_floats, ordinary_halves, special_halves, integers };
inline constexpr int kKindsOfValues = 5;

// Each hart reads a section through its own window, which starts up to kHartSkewBytes in.
inline constexpr int kValueWindowBytes = 4096;
inline constexpr int kHartSkewBytes = 1024;

constexpr int offset_of(Values values) {
  return static_cast<int>(values) * (kValueWindowBytes + kHartSkewBytes);
}

Values any_values(RandomSource& source);

// Leaves in t0 the address of at least 1 KB of such values.
void point_at_values(RandomSource& source, Values values);

void write_value_table(RandomSource& source);

}  // namespace etsim::test
