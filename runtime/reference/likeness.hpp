// Compares a result with that of another run, for which no reference kernel is needed.
#pragma once

#include "runtime/reference/comparison.hpp"

namespace etsim::runtime {

// What two right kernels may differ by: in the order of their sums, and by F16 operands.
inline constexpr double kLikeNmse = 0x1p-20;
inline constexpr double kLowerPrecisionNmse = 5e-4;  // ggml's limit for products

inline constexpr double kElementDeviations = 4;  // an element's bound, in roots of the limit

// Of two arrays of one size. F32 and F16 are held to the limit and bounded in each element, and other types
// must be equal. Bytes of no known type, "", count as F32 if every word of them looks like one. Unless the
// type is F16, a mismatch counts its element in words of four bytes.
Comparison compare_alike(std::string_view type, size_t row_length, std::span<const std::byte> expected,
                         std::span<const std::byte> actual, double nmse_limit, std::string_view whose);

}  // namespace etsim::runtime
