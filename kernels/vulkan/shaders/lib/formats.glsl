// A function for each format in kernels/formats. It gives a row's weights from 32 * step on, and returns the
// factor that they still lack.

// The scale, and up to eight words after it. No load leaves the granules that the block touches.
float load_block(Row row, uint block, uint bytes, out uint after[8]) {
  const uint address = row.first + block * bytes;
  uint words[12];
  [[unroll]] for (uint i = 0; i < 3; ++i) {
    const uvec4 quad = load_granule(row.slot, min(address / 16 + i, (address + bytes - 1) / 16));
    [[unroll]] for (uint j = 0; j < 4; ++j) words[4 * i + j] = quad[j];
  }
  [[unroll]] for (uint i = 0; i < 10; ++i) words[i] = (address & 8) != 0 ? words[i + 2] : words[i];
  [[unroll]] for (uint i = 0; i < 9; ++i) words[i] = (address & 4) != 0 ? words[i + 1] : words[i];
  const bool by_2 = (address & 2) != 0;
  [[unroll]] for (uint i = 0; i < 8; ++i) after[i] = by_2 ? words[i + 1] : words[i] >> 16 | words[i + 1] << 16;
  return uintBitsToFloat(widen_bits(by_2 ? words[0] >> 16 : words[0] & 0xffff));
}

float load_q8_0(Row row, uint step, out vec4 weights[8]) {
  uint words[8];
  const float scale = load_block(row, step, 34, words);
  [[unroll]] for (uint i = 0; i < 8; ++i) weights[i] = vec4(ivec4(words[i]) << ivec4(24, 16, 8, 0) >> 24);
  return scale;
}

float load_q4_0(Row row, uint step, out vec4 weights[8]) {
  uint words[8];
  const float scale = load_block(row, step, 18, words);
  [[unroll]] for (uint i = 0; i < 8; ++i) {
    weights[i] = vec4(uvec4(words[i % 4] >> i / 4 * 4) >> uvec4(0, 8, 16, 24) & 15) - 8;
  }
  return scale;
}

// The first operand is the only one that may be quantised.
const bool kQuantised = kType0 != kF32 && kType0 != kF16;

// CMake lists the formats, so one that lacks its function does not compile.
float load_32(Row row, uint step, out vec4 weights[8]) {
#define LOAD_IF(number, function) if (kType0 == number) return function(row, step, weights);
#include "format_list.glsl"
  return 0;
}
