#version 450
// MUL_MAT_ID. An item is an element of the result.
#include "lib/tensors.glsl"
#include "lib/steps.glsl"

const uint kWeights = 0, kX = 1, kIds = 2, kResult = 3;

void main() {
  uvec4 at;
  if (!find_item(at)) return;
  const uint depth = shape_of(kX).x;
  const Row row = row_of(kWeights, uvec3(at.x, listed_index(kIds, at.yzw), 0));
  const Row x = repeated_row_of(kX, at.yzw);
  float sum = 0;
  for (uint step = lane(); 4 * kQuads * step < depth; step += kTeam) {
    vec4 weights[8];
    const float factor = load_step(row, step, depth, weights);
    vec4 terms = vec4(0);
    [[unroll]] for (uint q = 0; q < kQuads; ++q) terms += weights[q] * load_4(x, 4 * (kQuads * step + q), depth);
    sum += factor * (terms.x + terms.y + (terms.z + terms.w));
  }
  sum = team_sum(sum);
  if (lane() == 0) store(row_of(kResult, at.yzw), at.x, sum);
}
