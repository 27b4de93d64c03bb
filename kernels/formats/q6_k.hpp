// 128 bytes of nibbles, 64 of fifth and sixth bits, 16 multiples, and an F16 scale.
#pragma once

#include "kernels/format.hpp"

namespace etsim::kernels {

struct q6_k {
  static constexpr Format kFormat{.number = 14,
                                  .name = "Q6_K",
                                  .elements = 256,
                                  .bytes = 210,
                                  .alignment = 2,
                                  .scales_at = 208,
                                  .scales = 1,
                                  .deviation = 1360};
  static constexpr Nibbles kNibbles{.at = 0,
                                    .distance = 64,
                                    .bias = 32,
                                    .high_at = 128,
                                    .high_bits = 2,
                                    .multiples_at = 192,
                                    .sharing = 16};
  static constexpr Multiples multiples(Multiples stored) { return stored; }
};

}  // namespace etsim::kernels
