#version 450
// ADD, SUB, MUL, DIV, SCALE, CLAMP, and an activation with or without a factor (GLU, UNARY). An item is an element.
#include "lib/tensors.glsl"
#include "lib/math.glsl"

const uint kA = 0, kB = 1, kResult = 2;
const uint kAdd = 0, kSub = 1, kMul = 2, kSilu = 3, kGelu = 4, kScale = 5;  // kMode
const uint kDiv = 6, kSigmoid = 7, kSoftplus = 8, kClamp = 9;

void main() {
  uvec4 at;
  if (!find_item(at)) return;
  float a = load(row_of(kA, at.yzw), at.x);
  if (kMode == kSilu || kMode == kGelu) a = activate(a, kMode == kGelu);
  if (kMode == kScale) a = a * pass.numbers.x + pass.numbers.y;
  if (kMode == kSigmoid) a = 1 / (1 + exponential(-a));
  if (kMode == kSoftplus) a = softplus(a);
  if (kMode == kClamp) a = max(min(a, pass.numbers.y), pass.numbers.x);
  const float b = present(kB) ? load(repeated_row_of(kB, at.yzw), at.x % shape_of(kB).x) : 1;
  store(row_of(kResult, at.yzw), at.x, kMode == kAdd ? a + b : kMode == kSub ? a - b : kMode == kDiv ? a / b : a * b);
}
