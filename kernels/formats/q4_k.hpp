// Two F16 scales, 16 multiples of six bits in 12 bytes, and 128 bytes of nibbles.
#pragma once

#include "kernels/format.hpp"

namespace etsim::kernels {

struct q4_k {
  static constexpr Format kFormat{.number = 12,
                                  .name = "Q4_K",
                                  .elements = 256,
                                  .bytes = 144,
                                  .alignment = 16,
                                  .scales = 2,
                                  .deviation = 261,
                                  .second_scale = 7.5};
  static constexpr Nibbles kNibbles{.at = 16, .distance = 32, .multiples_at = 4, .sharing = 32};

  // Two words hold the first four of each scale. The others have their low bits in a third word, and their
  // high bits on top of those two.
  static constexpr Multiples multiples(Multiples stored) {
    constexpr uint64_t kEachByte = 0x0101'0101'0101'0101;
    constexpr uint64_t kWord = 0xffff'ffff;
    const uint64_t early = stored.low & kEachByte * 0x3f;
    const uint64_t low_bits = ((stored.high & kWord) | stored.high >> 4 << 32) & kEachByte * 0x0f;
    const uint64_t late = low_bits | (stored.low ^ early) >> 2;
    return {(early & kWord) | late << 32, early >> 32 | (late & ~kWord)};
  }
};

}  // namespace etsim::kernels
