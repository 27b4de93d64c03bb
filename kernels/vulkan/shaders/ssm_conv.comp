#version 450
// SSM_CONV. An item is an element of the result, whose taps a team shares.
#include "lib/tensors.glsl"

const uint kX = 0, kWeights = 1, kResult = 2;

void main() {
  uvec4 at;
  if (!find_item(at)) return;
  const Row x = row_of(kX, uvec3(at.x, at.z, 0));
  const Row weights = row_of(kWeights, uvec3(at.x, 0, 0));
  float sum = 0;
  for (uint tap = lane(); tap < shape_of(kWeights).x; tap += kTeam) sum += load(x, at.y + tap) * load(weights, tap);
  sum = team_sum(sum);
  if (lane() == 0) store(row_of(kResult, at.yzw), at.x, sum);
}
