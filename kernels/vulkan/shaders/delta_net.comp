#version 450
// GATED_DELTA_NET. An item is a row of a head's state, [row, head, 1, sequence], which its team takes through
// all tokens. The state and the result come as rows of a head's size.
#include "lib/tensors.glsl"
#include "lib/math.glsl"

const uint kQ = 0, kK = 1, kV = 2, kGate = 3, kBeta = 4, kState = 5, kResult = 6;
const uint kLargestHead = 128;

float state[kLargestHead / kTeam + 1];

void main() {
  uvec4 at;
  if (!find_item(at)) return;
  const uvec4 shape = shape_of(kV);
  const uint size = shape.x;
  const uint number = at.x + size * (at.y + shape.y * at.w);
  const Row old_state = row_of(kState, uvec3(number, 0, 0));
  for (uint i = lane(); i < size; i += kTeam) state[i / kTeam] = load(old_state, i);

  for (uvec3 head = uvec3(at.y, 0, at.w); head.y < shape.z; ++head.y) {
    const Row q = repeated_row_of(kQ, head);
    const Row k = repeated_row_of(kK, head);
    const float decay = exponential(load(row_of(kGate, head), 0));
    float recalled = 0;
    for (uint i = lane(); i < size; i += kTeam) recalled += state[i / kTeam] * load(k, i);
    const float delta = load(row_of(kBeta, head), 0) * (load(row_of(kV, head), at.x) - decay * team_sum(recalled));
    float sum = 0;
    for (uint i = lane(); i < size; i += kTeam) {
      state[i / kTeam] = state[i / kTeam] * decay + load(k, i) * delta;
      sum += state[i / kTeam] * load(q, i);
    }
    sum = pass.numbers.x * team_sum(sum);
    if (lane() == 0) store(row_of(kResult, uvec3(head.x + shape.y * (head.y + shape.z * head.z), 0, 0)), at.x, sum);
  }

  const Row new_state = row_of(kResult, uvec3(shape.y * shape.z * shape.w + number, 0, 0));
  for (uint i = lane(); i < size; i += kTeam) store(new_state, i, state[i / kTeam]);
}
