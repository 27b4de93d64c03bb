// An F16 scale, and 16 bytes of nibbles.
#pragma once

#include "kernels/format.hpp"

namespace etsim::kernels {

struct q4_0 {
  static constexpr Format kFormat{.number = 2,
                                  .name = "Q4_0",
                                  .elements = 32,
                                  .bytes = 18,
                                  .alignment = 2,
                                  .scales = 1,
                                  .deviation = 4.6};
  static constexpr Nibbles kNibbles{.at = 2, .distance = 16, .bias = 8};
};

}  // namespace etsim::kernels
