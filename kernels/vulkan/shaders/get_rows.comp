#version 450
// GET_ROWS. An item is an element of the result.
#include "lib/tensors.glsl"

const uint kTable = 0, kIndices = 1, kResult = 2;

float load_q8_weight(Row row, uint i) {
  const uint block = row.first + i / kQ8Weights * kQ8BlockBytes;
  const uint address = block + 2 + i % kQ8Weights;
  const int weight = bitfieldExtract(int(load_word(row.slot, address)), int(address % 4 * 8), 8);
  return uintBitsToFloat(widen_bits(load_half(row.slot, block))) * weight;
}

void main() {
  uvec4 at;
  if (!find_item(at)) return;
  const Row row = row_of(kTable, uvec3(listed_index(kIndices, at.yzw), at.zw));
  const Row result = row_of(kResult, at.yzw);
  if (type_of(kTable) == kQ8) {
    store(result, at.x, load_q8_weight(row, at.x));
  } else {
    copy_element(row, at.x, result, at.x);
  }
}
