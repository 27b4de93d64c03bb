// A row of weights in any format, a step at a time.
#include "wide_loads.glsl"
#include "formats.glsl"

const uint kQuads = kQuantised ? 8 : 2;  // of elements, in one step along a row

// Returns the factor that the weights still lack.
float load_step(Row row, uint step, uint depth, out vec4 weights[8]) {
  if (kQuantised) return load_32(row, step, weights);
  load_8(row, 8 * step, depth, weights[0], weights[1]);
  return 1;
}
