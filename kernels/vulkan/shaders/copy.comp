#version 450
// CONT and CPY. An item is an element of the source.
#include "lib/tensors.glsl"

const uint kX = 0, kResult = 1;

void main() {
  uvec4 at;
  if (!find_item(at)) return;
  const uvec4 ne = shape_of(kX);
  const uvec4 to = position_in(shape_of(kResult), at.x + ne.x * (at.y + ne.y * (at.z + ne.z * at.w)));
  copy_element(row_of(kX, at.yzw), at.x, row_of(kResult, to.yzw), to.x);
}
