#include "kernels/host/half.hpp"

#include <cstddef>
#include <vector>

namespace etsim::kernels::host {

const float* widened_halves() {
  static const std::vector<float> table = [] {
    std::vector<float> values(size_t{1} << 16);
    for (size_t half = 0; half < values.size(); ++half) values[half] = widen(static_cast<uint16_t>(half));
    return values;
  }();
  return table.data();
}

const float* exact_halves() {
  static const std::vector<float> table = [] {
    std::vector<float> values(widened_halves(), widened_halves() + (size_t{1} << 16));
    for (uint32_t half = 0; half < kSmallestNormalHalf; ++half) {
      values[half] = static_cast<float>(half) * 0x1p-24F;
      values[half | kHalfSign] = -values[half];
    }
    return values;
  }();
  return table.data();
}

}  // namespace etsim::kernels::host
