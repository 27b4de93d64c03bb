// What a header in formats/ says about a way to store weights. Shared by host and device code.
//
// Its struct has the file's name, a `kFormat`, and two functions of the eight weights from `first`: `field`,
// and `scale`, which reads the block through `half(at)` and `byte(at)`. A weight is then
// factor * (field - bias) - minimum.
#pragma once

#include <stdint.h>

namespace etsim::kernels {

struct Format {
  int32_t number;  // ggml's, because it crosses the launch ABI
  const char* name;
  int elements;  // of a block: 1, or 32 to kLargestBlock by powers of two
  int bytes;
  int alignment;
  // For seeded contents: the block's F16 scales, which lie side by side, and its weights' deviation if those
  // are 1 and the other bytes are random.
  int scales_at = 0;
  int scales = 0;
  double deviation = 0;
};

inline constexpr int kLargestBlock = 256;
inline constexpr int kFieldWeights = 8;

// The same bits of eight neighbouring bytes. Only a whole byte has a sign.
struct Field {
  int at;
  int shift = 0;
  int bits = 8;
  int bias = 0;
};

struct Scale {
  float factor;
  float minimum = 0;
};

}  // namespace etsim::kernels
