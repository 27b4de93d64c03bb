#version 450
// CONCAT along the dimension `integer`. An item is an element of the result.
#include "lib/tensors.glsl"

const uint kA = 0, kB = 1, kResult = 2;

void main() {
  uvec4 at;
  if (!find_item(at)) return;
  const Row result = row_of(kResult, at.yzw);
  const uvec4 a_shape = present(kA) ? shape_of(kA) : uvec4(0);  // an empty source may have no address
  if (all(lessThan(at, a_shape))) {
    copy_element(row_of(kA, at.yzw), at.x, result, at.x);
  } else {
    const uvec4 in_b = mix(at, at - a_shape, equal(uvec4(0, 1, 2, 3), uvec4(pass.integer)));
    copy_element(row_of(kB, in_b.yzw), in_b.x, result, at.x);
  }
}
