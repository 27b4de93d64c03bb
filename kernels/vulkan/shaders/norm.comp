#version 450
// RMS_NORM, NORM or L2_NORM, and a MUL by weights if they are present; or SUM_ROWS. An item is a row.
#include "lib/tensors.glsl"
#include "lib/math.glsl"

const uint kX = 0, kWeights = 1, kResult = 2;
const uint kCentred = 1, kByLength = 2, kSum = 3;  // kMode

void main() {
  uvec4 at;
  if (!find_item(at)) return;
  const uint count = shape_of(kX).x;
  const Row x = row_of(kX, at.yzw);
  const Row weights = repeated_row_of(kWeights, at.yzw);
  const Row result = row_of(kResult, at.yzw);

  float centre = 0;
  if (kMode == kCentred || kMode == kSum) {
    vec2 sum = vec2(0);
    for (uint i = lane(); i < count; i += kTeam) accumulate(sum, load(x, i));
    const float total = team_sum(sum.x);
    if (kMode == kSum) {
      if (lane() == 0) store(result, 0, total);
      return;
    }
    centre = total / count;
  }
  const float eps = pass.numbers.x;
  const float scale = kMode == kByLength ? 1 / max(sqrt(sum_of_squares(x, count, 0)), eps)
                                         : inverse_deviation(x, count, centre, eps);
  for (uint i = lane(); i < count; i += kTeam) {
    precise const float normalised = (load(x, i) - centre) * scale;
    store(result, i, present(kWeights) ? normalised * load(weights, i) : normalised);
  }
}
