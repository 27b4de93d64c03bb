// An F16 scale, a word of fifth bits, and 16 bytes of nibbles.
#pragma once

#include "kernels/format.hpp"

namespace etsim::kernels {

struct q5_0 {
  static constexpr Format kFormat{.number = 6,
                                  .name = "Q5_0",
                                  .elements = 32,
                                  .bytes = 22,
                                  .alignment = 2,
                                  .scales = 1,
                                  .deviation = 9.2};
  static constexpr Nibbles kNibbles{.at = 6, .distance = 16, .bias = 16, .high_at = 2, .high_bits = 1};
};

}  // namespace etsim::kernels
