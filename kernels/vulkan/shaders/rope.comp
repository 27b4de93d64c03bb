#version 450
// ROPE of the first `integer` elements. With weights, RMS_NORM and MUL come first. With indices, SET_ROWS
// follows, and the result is the cache as [head size, heads, its rows]. An item is a head.
#include "lib/tensors.glsl"
#include "lib/math.glsl"

const uint kX = 0, kWeights = 1, kPositions = 2, kFactors = 3, kIndices = 4, kResult = 5;
// kMode is a pairing in two bits, and then seven for the pairs of each section.
const uint kNeighbours = 0, kHalves = 1, kSections = 2, kInterleaved = 3;
const uint kPairing = kMode % 4;

uint pairs_in(uint section) { return kMode >> 2 + 7 * section & 127; }

uint section_of(uint pair) {
  if (kPairing < kSections) return 0;
  const uvec3 ends = pairs_in(0) + uvec3(0, pairs_in(1), pairs_in(1) + pairs_in(2));
  const uint place = pair % (ends.z + pairs_in(3));
  if (kPairing == kInterleaved) return place < 3 * pairs_in(place % 3) ? place % 3 : 3;
  return place < ends.x ? 0 : place < ends.y ? 1 : place < ends.z ? 2 : 3;
}

Row x;
Row weights;
float scale;

float element(uint i) { return present(kWeights) ? load(x, i) * scale * load(weights, i) : load(x, i); }

void main() {
  uvec4 at;
  if (!find_item(at)) return;
  const float eps = pass.numbers.x;
  const float log_ratio = pass.numbers.y;  // of one pair's frequency to the one before
  const float gain = pass.numbers.w;
  const uint count = shape_of(kX).x;
  const uint pairs = pass.integer / 2;
  const Row positions = row_of(kPositions, uvec3(0));
  const Row factors = row_of(kFactors, uvec3(0));
  const uint token_row = present(kIndices) ? load_raw(row_of(kIndices, uvec3(0)), at.z) : at.z;
  const Row result = row_of(kResult, uvec3(at.y, token_row, at.w));
  x = row_of(kX, at.yzw);
  weights = repeated_row_of(kWeights, at.yzw);
  if (present(kWeights)) scale = inverse_deviation(x, count, 0, eps);

  for (uint pair = lane(); pair < pairs; pair += kTeam) {
    const uint first = kPairing == kNeighbours ? 2 * pair : pair;
    const uint second = first + (kPairing == kNeighbours ? 1 : pairs);
    const float first_turns = int(load_raw(positions, at.z + section_of(pair) * shape_of(kX).z)) * pass.numbers.z;
    const float turns = first_turns * exponential(pair * log_ratio);
    const vec2 turn = gain * cosine_and_sine(present(kFactors) ? turns / load(factors, pair) : turns);
    const vec2 point = vec2(element(first), element(second));
    store(result, first, point.x * turn.x - point.y * turn.y);
    store(result, second, point.x * turn.y + point.y * turn.x);
  }
  for (uint i = 2 * pairs + lane(); i < count; i += kTeam) store(result, i, element(i));
}
