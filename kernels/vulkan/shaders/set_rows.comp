#version 450
// SET_ROWS. An item is an element of the source.
#include "lib/tensors.glsl"

const uint kRows = 0, kIndices = 1, kTable = 2;

void main() {
  uvec4 at;
  if (!find_item(at)) return;
  const Row result = row_of(kTable, uvec3(listed_index(kIndices, at.yzw), at.zw));
  copy_element(row_of(kRows, at.yzw), at.x, result, at.x);
}
