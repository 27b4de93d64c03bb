#version 450
// MUL_MAT straight from the weights' rows, with whichever of these its operands call for:
//   norm weights  RMS_NORM and MUL come first. The norm's scale is applied to the sums, so x is read once.
//   normalised    The MUL's result is stored too, for later nodes.
//   up weights    A second product, and GLU of the two.
//   residual      ADD follows.
// An item is two banks of four rows, times kColumns of x, so that each load serves many terms. The second
// bank is the up weights' rows, or else the next four.
#include "lib/tensors.glsl"
#include "lib/steps.glsl"
#include "lib/math.glsl"

const uint kWeights = 0, kUpWeights = 1, kX = 2, kNormWeights = 3, kResidual = 4, kNormalised = 5, kResult = 6;
const uint kGelu = 1, kFourColumns = 2;  // bits of kMode

const bool kGated = kType1 != kAbsent;
const uint kRows = kGated ? 4 : 8;
const uint kColumns = (kMode & kFourColumns) != 0 ? 4 : 1;

void main() {
  uvec4 at;
  if (!find_item(at)) return;
  const uint depth = shape_of(kX).x;
  const uvec2 matrix = at.zw / (shape_of(kX).zw / shape_of(kWeights).zw);
  const uvec2 corner = at.xy * uvec2(kRows, kColumns);
  const uvec2 last = shape_of(kResult).xy - 1;  // rows and columns past these repeat them, and are not stored

  Row rows[8];
  [[unroll]] for (uint r = 0; r < 8; ++r) {
    const uint slot = kGated && r >= 4 ? kUpWeights : kWeights;
    rows[r] = row_of(slot, uvec3(min(corner.x + r % kRows, last.x), matrix));
  }
  Row columns[4];
  vec4 sums[4][2];
  [[unroll]] for (uint c = 0; c < kColumns; ++c) {
    columns[c] = row_of(kX, uvec3(min(corner.y + c, last.y), at.zw));
    sums[c][0] = sums[c][1] = vec4(0);
  }
  const Row norm_weights = row_of(kNormWeights, uvec3(0));
  vec2 squares = vec2(0);

  const uint steps = (depth + 4 * kQuads - 1) / (4 * kQuads);
  for (uint step = lane(); step < steps; step += kTeam) {
    vec4 x[4][8];
    [[unroll]] for (uint q = 0; q < kQuads; ++q) {
      const uint i = 4 * (kQuads * step + q);
      [[unroll]] for (uint c = 0; c < kColumns; ++c) x[c][q] = load_4(columns[c], i, depth);
      if (present(kNormWeights)) {
        accumulate(squares, dot(x[0][q], x[0][q]));
        x[0][q] *= load_4(norm_weights, i, depth);
      }
    }
    [[unroll]] for (uint r = 0; r < 8; ++r) {
      vec4 weights[8];
      const float factor = load_step(rows[r], step, depth, weights);
      [[unroll]] for (uint c = 0; c < kColumns; ++c) {
        vec4 terms = weights[0] * x[c][0];
        [[unroll]] for (uint q = 1; q < kQuads; ++q) terms += weights[q] * x[c][q];
        sums[c][r / 4][r % 4] += factor * (terms.x + terms.y + (terms.z + terms.w));
      }
    }
  }

  const float scale = present(kNormWeights) ? inversesqrt(team_sum(squares.x) / depth + pass.numbers.x) : 1;
  if (present(kNormalised) && at.x == 0) {
    const Row normalised = row_of(kNormalised, uvec3(0));
    for (uint i = lane(); i < depth; i += kTeam) {
      store(normalised, i, load(columns[0], i) * scale * load(norm_weights, i));
    }
  }
  for (uint c = 0; c < kColumns; ++c) {
    // Shifting the sums down keeps every index into them constant, and so keeps them in registers.
    const vec4 first = scale * team_sum(sums[0][0]);
    const vec4 second = scale * team_sum(sums[0][1]);
    [[unroll]] for (uint later = 1; later < kColumns; ++later) sums[later - 1] = sums[later];
    const uvec3 column = uvec3(corner.y + c, at.zw);
    const Row result = row_of(kResult, column);
    const Row residual = repeated_row_of(kResidual, column);
    const uint residual_count = shape_of(kResidual).x;
    const uint count = column.x <= last.y ? min(kRows, last.x + 1 - corner.x) : 0;
    for (uint r = lane(); r < count; r += kTeam) {
      float value = r < 4 ? first[r % 4] : second[r % 4];
      if (kGated) value = activate(value, (kMode & kGelu) != 0) * second[r % 4];
      if (present(kResidual)) value += load(residual, (corner.x + r) % residual_count);
      store(result, corner.x + r, value);
    }
  }
}
