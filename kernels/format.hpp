// What a header in formats/ says about a way to store weights. Shared by host and device code.
//
// Its struct has the file's name and a `kFormat`. All but Q8_0 keep each weight's low bits in a nibble, and
// have a `kNibbles`. With a block's one or two F16 scales, a weight is
// scale * multiple * (bits - bias) - second scale * second multiple.
#pragma once

#include <stdint.h>

namespace etsim::kernels {

struct Format {
  int32_t number;  // ggml's, because it crosses the launch ABI
  const char* name;
  int elements;  // of a block: 1, or 32 to kLargestBlock by powers of two
  int bytes;
  int alignment;
  int scales_at = 0;  // they lie side by side
  int scales = 0;
  // For seeded contents, whose other bytes are random: the weights' deviation if the first scale is 1, and
  // the second scale that centres them.
  double deviation = 0;
  double second_scale = 1;
};

inline constexpr int kLargestBlock = 256;

// So many neighbouring weights lie in neighbouring bytes, and have one multiple.
inline constexpr uint32_t kRunWeights = 16;

struct Nibbles {
  uint32_t at;
  uint32_t distance;  // from the weight in a byte's low half to the one in its high half
  int32_t bias = 0;
  uint32_t high_at = 0;
  uint32_t high_bits = 0;  // of each weight. In a block of 32 they are one word; else see `high_byte`
  uint32_t multiples_at = 0;
  uint32_t sharing = 0;  // the weights that have one multiple, if there are multiples

  constexpr uint64_t byte(uint64_t weight) const {
    return at + weight / (2 * distance) * distance + weight % distance;
  }
  // Each 32 weights take the next bits of the same 32 bytes, until those are full.
  constexpr uint64_t high_byte(uint64_t weight) const {
    return high_at + weight * high_bits / 256 * 32 + weight % 32;
  }
  constexpr uint64_t high_shift(uint64_t weight) const { return weight / 32 * high_bits % 8; }
  // The first weight of the n-th run that lies in low halves.
  constexpr uint64_t low_run(uint64_t n) const {
    return n * kRunWeights / distance * 2 * distance + n * kRunWeights % distance;
  }
};

template <class Layout>
concept InNibbles = requires {
  Layout::kNibbles;
};

// 16 signed bytes. A format's `multiples` makes them of the 16 bytes at `multiples_at`.
struct Multiples {
  static constexpr uint32_t kSecond = 8;  // where those of a second scale start

  uint64_t low;
  uint64_t high;
};

}  // namespace etsim::kernels
