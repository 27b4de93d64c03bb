// Loads and stores. An operand's slot is its place in the list that operations.cpp gives the shader.
#include "items.glsl"

const uint kF32 = 0, kF16 = 1, kAbsent = 255;

// Every row that load_16_bytes reads starts on a multiple of 16 bytes, and is a multiple of 8 elements long.
layout(constant_id = 3) const bool kAligned = false;
layout(constant_id = 4) const uint kType0 = kAbsent;
layout(constant_id = 5) const uint kType1 = kAbsent;
layout(constant_id = 6) const uint kType2 = kAbsent;
layout(constant_id = 7) const uint kType3 = kAbsent;
layout(constant_id = 8) const uint kType4 = kAbsent;
layout(constant_id = 9) const uint kType5 = kAbsent;
layout(constant_id = 10) const uint kType6 = kAbsent;

// Operands are read as texels, because lavapipe loads from a storage buffer one lane at a time.
layout(binding = 2) uniform usamplerBuffer quads_in[kSlots];
layout(binding = 1) writeonly buffer WordsOut { uint at[]; } words_out[kSlots];
layout(binding = 1) writeonly buffer HalvesOut { uint16_t at[]; } halves_out[kSlots];

uint type_of(uint slot) {
  return slot == 0 ? kType0 : slot == 1 ? kType1 : slot == 2 ? kType2 : slot == 3 ? kType3
       : slot == 4 ? kType4 : slot == 5 ? kType5 : kType6;
}

bool present(uint slot) { return type_of(slot) != kAbsent; }
uvec4 shape_of(uint slot) { return pass.operands[slot].ne; }

struct Row {
  uint slot;
  uint first;
  uint step;
};

Row row_of(uint slot, uvec3 index) {
  const uvec4 nb = pass.operands[slot].nb;
  return Row(slot, pass.operands[slot].first + index.x * nb.y + index.y * nb.z + index.z * nb.w, nb.x);
}

// The row that stands at `index` when the tensor is repeated.
Row repeated_row_of(uint slot, uvec3 index) { return row_of(slot, index % shape_of(slot).yzw); }

// F16 is converted in integers: a device may round either way, and may or may not keep denormals and
// infinities. Denormals count as zero, as they do on the chip.
uint widen_bits(uint half_bits) {
  const uint magnitude = half_bits & 0x7fff;
  const uint bias = magnitude >= 0x7c00 ? 0x70000000 : 0x38000000;
  return (half_bits & 0x8000) << 16 | (magnitude < 0x0400 ? 0 : (magnitude << 13) + bias);
}

uint narrow_bits(uint float_bits) {
  const uint magnitude = float_bits & 0x7fffffff;
  const uint rounded = (magnitude + 0x0fff + (magnitude >> 13 & 1)) >> 13;
  const uint finite = rounded < 0x1c400 ? 0 : min(rounded - 0x1c000, 0x7c00);
  return float_bits >> 16 & 0x8000 | (magnitude > 0x7f800000 ? 0x7e00 : finite);
}

// Not every device takes a variable index into an array of texel buffers. The compiler drops the other cases.
uvec4 load_granule(uint slot, uint granule) {
  switch (slot) {
    case 0: return texelFetch(quads_in[0], int(granule));
    case 1: return texelFetch(quads_in[1], int(granule));
    case 2: return texelFetch(quads_in[2], int(granule));
    case 3: return texelFetch(quads_in[3], int(granule));
    case 4: return texelFetch(quads_in[4], int(granule));
    case 5: return texelFetch(quads_in[5], int(granule));
    default: return texelFetch(quads_in[6], int(granule));
  }
}

uint load_word(uint slot, uint address) { return load_granule(slot, address / 16)[address / 4 % 4]; }
uint load_half(uint slot, uint address) { return load_word(slot, address) >> 8 * (address & 2) & 0xffff; }

// An element as it lies in memory; of an I64, the low word.
uint load_raw(Row row, uint i) {
  const uint address = row.first + i * row.step;
  return type_of(row.slot) == kF16 ? load_half(row.slot, address) : load_word(row.slot, address);
}

// A 16-bit store, so that the other half of the word is left alone.
void store_raw(Row row, uint i, uint bits) {
  const uint address = row.first + i * row.step;
  if (type_of(row.slot) == kF16) {
    halves_out[row.slot].at[address / 2] = uint16_t(bits);
  } else {
    words_out[row.slot].at[address / 4] = bits;
  }
}

uint load_bits(Row row, uint i) {
  const uint raw = load_raw(row, i);
  return type_of(row.slot) == kF16 ? widen_bits(raw) : raw;
}

void store_bits(Row row, uint i, uint bits) {
  store_raw(row, i, type_of(row.slot) == kF16 ? narrow_bits(bits) : bits);
}

float load(Row row, uint i) { return uintBitsToFloat(load_bits(row, i)); }
void store(Row row, uint i, float value) { store_bits(row, i, floatBitsToUint(value)); }

// Between equal types, bit for bit.
void copy_element(Row source, uint i, Row result, uint j) {
  if (type_of(source.slot) == type_of(result.slot)) {
    store_raw(result, j, load_raw(source, i));
  } else {
    store_bits(result, j, load_bits(source, i));
  }
}

// The entry of a list of indices that belongs to a row.
uint listed_index(uint slot, uvec3 row) { return load_raw(repeated_row_of(slot, uvec3(row.yz, 0)), row.x); }

// A mask's -inf is known by its bits, since a device need not calculate with infinities.
bool is_hidden(uint mask_bits) { return mask_bits == 0xff800000; }
