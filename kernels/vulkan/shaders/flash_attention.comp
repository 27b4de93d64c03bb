#version 450
// FLASH_ATTN_EXT. An item is 64 elements of one head's result for one token. Each invocation keeps a running
// softmax over its share of the positions, and the team merges those at the end.
#include "lib/tensors.glsl"
#include "lib/wide_loads.glsl"
#include "lib/math.glsl"

const uint kQ = 0, kK = 1, kV = 2, kMask = 3, kResult = 4;
const uint kQuads = 16;

void main() {
  uvec4 at;
  if (!find_item(at)) return;
  const uint key_size = shape_of(kK).x;
  const uint value_size = shape_of(kV).x;
  const uint positions = shape_of(kK).y;
  const uint first = 4 * kQuads * at.x;
  const float scale = pass.numbers.x;
  const uvec2 head = at.yw;
  const Row q = row_of(kQ, uvec3(at.z, head));
  const Row keys = row_of(kK, uvec3(0, head / (shape_of(kQ).zw / shape_of(kK).zw)));
  const Row values = row_of(kV, uvec3(0, head / (shape_of(kQ).zw / shape_of(kV).zw)));
  const uint key_stride = pass.operands[kK].nb.y;
  const uint value_stride = pass.operands[kV].nb.y;
  const Row mask = repeated_row_of(kMask, uvec3(at.z, head));

  float largest = kLowest;
  float total = 0;
  vec4 sums[kQuads];
  [[unroll]] for (uint i = 0; i < kQuads; ++i) sums[i] = vec4(0);

  for (uint position = lane(); position < positions; position += kTeam) {
    const uint bias = present(kMask) ? load_bits(mask, position) : 0;
    if (is_hidden(bias)) continue;  // the cache may hold anything there
    const Row key = Row(kK, keys.first + position * key_stride, keys.step);
    const Row value = Row(kV, values.first + position * value_stride, values.step);
    vec4 terms = vec4(0);
    for (uint i = 0; i < key_size; i += 8) {
      vec4 q_low, q_high, key_low, key_high;
      load_8(q, i, key_size, q_low, q_high);
      load_8(key, i, key_size, key_low, key_high);
      terms += q_low * key_low + q_high * key_high;
    }
    const float logit = scale * (terms.x + terms.y + (terms.z + terms.w)) + uintBitsToFloat(bias);
    const float ratio = exponential(-abs(logit - largest));
    const float kept = logit > largest ? ratio : 1;
    const float weight = logit > largest ? 1 : ratio;
    largest = max(largest, logit);
    total = total * kept + weight;
    [[unroll]] for (uint i = 0; i < kQuads; i += 2) {
      vec4 low, high;
      // Past the row's end it reads the row's start, and those sums are not stored.
      load_8(value, first + 4 * i < value_size ? first + 4 * i : 0, value_size, low, high);
      sums[i] = sums[i] * kept + low * weight;
      sums[i + 1] = sums[i + 1] * kept + high * weight;
    }
  }

  const float kept = exponential(largest - team_max(largest));
  total = team_sum(total * kept);
  const float share = total > 0 ? kept / total : 0;  // a token that sees nothing gets zeros
  const Row result = row_of(kResult, at.yzw);
  for (uint i = 0; i < kQuads && first + 4 * i < value_size; ++i) {
    // Shifting the sums down keeps every index into them constant, and so keeps them in registers.
    const vec4 quad = team_sum(sums[0] * share);
    [[unroll]] for (uint j = 1; j < kQuads; ++j) sums[j - 1] = sums[j];
    const uint count = min(4, value_size - first - 4 * i);
    for (uint j = lane(); j < count; j += kTeam) store(result, first + 4 * i + j, quad[j]);
  }
}
