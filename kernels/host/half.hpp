// F16 values on the host.
#pragma once

#include <bit>
#include <cstdint>

namespace etsim::kernels::host {

inline constexpr uint32_t kHalfSign = 0x8000;
inline constexpr uint32_t kHalfInfinity = 0x7c00;
inline constexpr uint32_t kHalfNan = 0x7e00;
inline constexpr uint32_t kSmallestNormalHalf = 0x0400;
inline constexpr int kDroppedFractionBits = 13;
inline constexpr uint32_t kExponentRebias = (127 - 15) << 23;

// A denormal reads as zero, as it does on the chip.
constexpr float widen(uint16_t half) {
  const uint32_t sign = (half & kHalfSign) << 16;
  const uint32_t magnitude = half & (kHalfSign - 1);
  if (magnitude < kSmallestNormalHalf) return std::bit_cast<float>(sign);
  const uint32_t rebias = magnitude >= kHalfInfinity ? 2 * kExponentRebias : kExponentRebias;
  return std::bit_cast<float>(sign | ((magnitude << kDroppedFractionBits) + rebias));
}

// `widen` of every half.
const float* widened_halves();
// The same, but with the values of denormals.
const float* exact_halves();

}  // namespace etsim::kernels::host
