// As Q4_K, with 32 bytes of fifth bits before the nibbles.
#pragma once

#include "kernels/formats/q4_k.hpp"

namespace etsim::kernels {

struct q5_k {
  static constexpr Format kFormat{.number = 13,
                                  .name = "Q5_K",
                                  .elements = 256,
                                  .bytes = 176,
                                  .alignment = 16,
                                  .scales = 2,
                                  .deviation = 530,
                                  .second_scale = 15.5};
  static constexpr Nibbles kNibbles{
      .at = 48, .distance = 32, .high_at = 16, .high_bits = 1, .multiples_at = 4, .sharing = 32};
  static constexpr Multiples multiples(Multiples stored) { return q4_k::multiples(stored); }
};

}  // namespace etsim::kernels
