#version 450
// GET_ROWS. An item is an element of the result.
#include "lib/tensors.glsl"
#include "lib/formats.glsl"

const uint kTable = 0, kIndices = 1, kResult = 2;

void main() {
  uvec4 at;
  if (!find_item(at)) return;
  const Row row = row_of(kTable, uvec3(listed_index(kIndices, at.yzw), at.zw));
  const Row result = row_of(kResult, at.yzw);
  if (kQuantised) {
    vec4 weights[8];
    const float factor = load_32(row, at.x / 32, weights);
    store(result, at.x, factor * weights[at.x / 4 % 8][at.x % 4]);
  } else {
    copy_element(row, at.x, result, at.x);
  }
}
