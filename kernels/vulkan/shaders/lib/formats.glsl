// A function for each format in kernels/formats. It gives a row's weights from 32 * step on, and returns the
// factor that they still lack.

// Up to 32 bytes from an even address. No load leaves the granules that they touch.
void load_bytes(uint slot, uint address, uint bytes, out uint after[8]) {
  uint words[12];
  [[unroll]] for (uint i = 0; i < 3; ++i) {
    const uvec4 quad = load_granule(slot, min(address / 16 + i, (address + bytes - 1) / 16));
    [[unroll]] for (uint j = 0; j < 4; ++j) words[4 * i + j] = quad[j];
  }
  [[unroll]] for (uint i = 0; i < 10; ++i) words[i] = (address & 8) != 0 ? words[i + 2] : words[i];
  [[unroll]] for (uint i = 0; i < 9; ++i) words[i] = (address & 4) != 0 ? words[i + 1] : words[i];
  const bool by_2 = (address & 2) != 0;
  [[unroll]] for (uint i = 0; i < 8; ++i) after[i] = by_2 ? words[i] >> 16 | words[i + 1] << 16 : words[i];
}

// With the value of a denormal, which most scales of Q6_K are.
float scale_of_nibbles(uint half_bits) {
  if ((half_bits & 0x7c00) != 0) return uintBitsToFloat(widen_bits(half_bits));
  return uintBitsToFloat(floatBitsToUint((half_bits & 0x3ff) * (1.0 / 16777216)) | (half_bits & 0x8000) << 16);
}

uvec4 bits_of_bytes(uint word, uint shift, uint mask) { return uvec4(word >> shift) >> uvec4(0, 8, 16, 24) & mask; }

float load_q8_0(Row row, uint step, out vec4 weights[8]) {
  const uint block = row.first + step * 34;
  uint words[8];
  load_bytes(row.slot, block + 2, 32, words);
  [[unroll]] for (uint i = 0; i < 8; ++i) weights[i] = vec4(ivec4(words[i]) << ivec4(24, 16, 8, 0) >> 24);
  return uintBitsToFloat(widen_bits(load_half(row.slot, block)));
}

float load_q4_0(Row row, uint step, out vec4 weights[8]) {
  const uint block = row.first + step * 18;
  uint words[8];
  load_bytes(row.slot, block + 2, 16, words);
  [[unroll]] for (uint i = 0; i < 8; ++i) weights[i] = vec4(bits_of_bytes(words[i % 4], i / 4 * 4, 15)) - 8;
  return scale_of_nibbles(load_half(row.slot, block));
}

float load_q5_0(Row row, uint step, out vec4 weights[8]) {
  const uint block = row.first + step * 22;
  uint words[8];
  load_bytes(row.slot, block + 2, 20, words);
  [[unroll]] for (uint i = 0; i < 8; ++i) {
    const uvec4 fifth = uvec4(words[0] >> 4 * i) >> uvec4(0, 1, 2, 3) & 1;
    weights[i] = vec4(bits_of_bytes(words[1 + i % 4], i / 4 * 4, 15) | fifth << 4) - 16;
  }
  return scale_of_nibbles(load_half(row.slot, block));
}

// Q4_K, or with fifth bits Q5_K. Their blocks start on granules.
float load_with_minima(Row row, uint step, bool fifth_bits, out vec4 weights[8]) {
  const uint block = row.first + step / 8 * (fifth_bits ? 176 : 144);
  const uint n = step % 8;
  const uvec4 head = load_granule(row.slot, block / 16);
  const uvec3 bytes = head.yzw >> n % 4 * 8 & 255;
  const uvec2 multiples = n < 4 ? bytes.xy & 63 : uvec2(bytes.z & 15, bytes.z >> 4) | bytes.xy >> 6 << 4;
  const vec2 factors = vec2(multiples) * vec2(scale_of_nibbles(head.x & 0xffff), scale_of_nibbles(head.x >> 16));
  [[unroll]] for (uint part = 0; part < 2; ++part) {
    const uvec4 low = load_granule(row.slot, block / 16 + (fifth_bits ? 3 : 1) + n / 2 * 2 + part);
    const uvec4 high = fifth_bits ? load_granule(row.slot, block / 16 + 1 + part) : uvec4(0);
    [[unroll]] for (uint i = 0; i < 4; ++i) {
      const uvec4 bits = bits_of_bytes(low[i], n % 2 * 4, 15) | bits_of_bytes(high[i], n, 1) << 4;
      precise const vec4 exact = vec4(bits) * factors.x - factors.y;
      weights[4 * part + i] = exact;
    }
  }
  return 1;
}

float load_q4_k(Row row, uint step, out vec4 weights[8]) { return load_with_minima(row, step, false, weights); }
float load_q5_k(Row row, uint step, out vec4 weights[8]) { return load_with_minima(row, step, true, weights); }

float load_q6_k(Row row, uint step, out vec4 weights[8]) {
  const uint block = row.first + step / 8 * 210;
  const uint n = step % 8;
  uint low[8], high[8];
  load_bytes(row.slot, block + n / 4 * 64 + n % 2 * 32, 32, low);
  load_bytes(row.slot, block + 128 + n / 4 * 32, 32, high);
  const vec2 multiples = vec2(ivec2(load_half(row.slot, block + 192 + 2 * n)) << ivec2(24, 16) >> 24);
  [[unroll]] for (uint i = 0; i < 8; ++i) {
    const uvec4 bits = bits_of_bytes(low[i], n / 2 % 2 * 4, 15) | bits_of_bytes(high[i], n % 4 * 2, 3) << 4;
    precise const vec4 exact = (vec4(bits) - 32) * multiples[i / 4];
    weights[i] = exact;
  }
  return scale_of_nibbles(load_half(row.slot, block + 208));
}

// The first operand is the only one that may be quantised.
const bool kQuantised = kType0 != kF32 && kType0 != kF16;

// CMake lists the formats, so one that lacks its function does not compile.
float load_32(Row row, uint step, out vec4 weights[8]) {
#define LOAD_IF(number, function) if (kType0 == number) return function(row, step, weights);
#include "format_list.glsl"
  return 0;
}
