#version 450
// ARGSORT, descending if kMode is 1. An item is a row. Each element counts those that come before it.
#include "lib/tensors.glsl"

const uint kX = 0, kResult = 1;

// As `sorting_key` in kernels/arguments.hpp.
uint key_of(Row x, uint i) {
  const uint bits = load_raw(x, i);
  const uint rising = bits >> 31 != 0 ? ~bits : bits | 0x80000000;
  return kMode == 1 ? ~rising : rising;
}

void main() {
  uvec4 at;
  if (!find_item(at)) return;
  const uint count = shape_of(kX).x;
  const Row x = row_of(kX, at.yzw);
  for (uint own = lane(); own < count; own += kTeam) {
    const uint key = key_of(x, own);
    uint place = 0;
    for (uint i = 0; i < count; ++i) {
      const uint other = key_of(x, i);
      place += other < key || (other == key && i < own) ? 1 : 0;
    }
    store_raw(row_of(kResult, at.yzw), place, own);
  }
}
