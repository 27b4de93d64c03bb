// An F16 scale, and 16 bytes. Their low halves are the first 16 weights, and their high halves the rest.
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
  static constexpr Field field(int first) {
    return {.at = 2 + first % 16, .shift = first / 16 * 4, .bits = 4, .bias = 8};
  }
  static Scale scale(const auto& block, int /*first*/) { return {block.half(0)}; }
};

}  // namespace etsim::kernels
