// An F16 scale, and 32 signed bytes.
#pragma once

#include "kernels/format.hpp"

namespace etsim::kernels {

inline constexpr int kQ8Weights = 32;
inline constexpr int kQ8ScaleBytes = 2;
inline constexpr int kQ8BlockBytes = kQ8ScaleBytes + kQ8Weights;

struct q8_0 {
  static constexpr Format kFormat{.number = 8,
                                  .name = "Q8_0",
                                  .elements = kQ8Weights,
                                  .bytes = kQ8BlockBytes,
                                  .alignment = 2,
                                  .scales = 1,
                                  .deviation = 73.5};
};

}  // namespace etsim::kernels
