// Dense rows, 16 bytes a load, at any alignment. No load leaves the 16-byte granules that the row touches.

// Bytes `offset` to `offset + 16` of a row of `size` bytes, with zeros past its end.
uvec4 load_16_bytes(Row row, uint offset, uint size) {
  const uint address = row.first + offset;
  if (kAligned) return load_granule(row.slot, address / 16);

  const uint last = (row.first + size - 1) / 16;
  const uvec4 low = load_granule(row.slot, min(address / 16, last));
  const uvec4 high = load_granule(row.slot, min(address / 16 + 1, last));
  const bool by_8 = (address & 8) != 0;
  const bool by_4 = (address & 4) != 0;
  const uvec4 head = by_8 ? uvec4(low.zw, high.xy) : low;
  const uvec2 tail = by_8 ? high.zw : high.xy;
  uvec4 words = by_4 ? uvec4(head.yzw, tail.x) : head;
  if (type_of(row.slot) == kF16 && (address & 2) != 0) {
    words = words >> 16 | uvec4(words.yzw, by_4 ? tail.y : tail.x) << 16;
  }
  const ivec4 left = int(size - offset) - ivec4(0, 4, 8, 12);
  return mix(mix(words, words & 0xffff, equal(left, ivec4(2))), uvec4(0), lessThanEqual(left, ivec4(0)));
}

// Normal halves convert exactly on every device, so only denormals need care.
vec4 widen_4(uvec2 pairs) {
  const vec4 values = vec4(unpackHalf2x16(pairs.x), unpackHalf2x16(pairs.y));
  return mix(values, vec4(0), lessThan(abs(values), vec4(1.0 / 16384)));
}

// Elements `i` to `i + 4` of an F32 row of `count`.
vec4 load_4(Row row, uint i, uint count) { return uintBitsToFloat(load_16_bytes(row, 4 * i, 4 * count)); }

// Elements `i` to `i + 8` of an F32 or F16 row of `count`.
void load_8(Row row, uint i, uint count, out vec4 low, out vec4 high) {
  if (type_of(row.slot) == kF16) {
    const uvec4 pairs = load_16_bytes(row, 2 * i, 2 * count);
    low = widen_4(pairs.xy);
    high = widen_4(pairs.zw);
  } else {
    low = load_4(row, i, count);
    high = load_4(row, i + 4, count);
  }
}
