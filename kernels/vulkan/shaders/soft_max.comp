#version 450
// SOFT_MAX. An item is a row.
#include "lib/tensors.glsl"
#include "lib/math.glsl"

const uint kX = 0, kMask = 1, kResult = 2;

Row x;
Row mask;
float scale;

// Precise, so that all three passes round it alike.
float logit(uint i) {
  const uint bias = present(kMask) ? load_bits(mask, i) : 0;
  const uint value = load_bits(x, i);
  precise const float sum = uintBitsToFloat(value) * scale + uintBitsToFloat(bias);
  return is_hidden(bias) || is_hidden(value) ? kLowest : sum;
}

void main() {
  uvec4 at;
  if (!find_item(at)) return;
  const uint count = shape_of(kX).x;
  const Row result = row_of(kResult, at.yzw);
  x = row_of(kX, at.yzw);
  mask = repeated_row_of(kMask, at.yzw);
  scale = pass.numbers.x;

  float largest = kLowest;
  for (uint i = lane(); i < count; i += kTeam) largest = max(largest, logit(i));
  largest = team_max(largest);
  vec2 sum = vec2(0);
  for (uint i = lane(); i < count; i += kTeam) accumulate(sum, exponential(logit(i) - largest));
  const float share = 1 / team_sum(sum.x);
  for (uint i = lane(); i < count; i += kTeam) store(result, i, exponential(logit(i) - largest) * share);
}
