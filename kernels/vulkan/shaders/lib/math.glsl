// Vulkan lets sin and cos be off by 2^-11, and exp by 3 + 2|x| ULPs. These are right to about an ULP, and
// make no infinity.

const float kLowest = -3.40282347e38;

// Zero below e^-87, and no more than e^87.
float exponential(float x) {
  const float bounded = clamp(x, -87.0, 87.0);
  const float twos = roundEven(bounded * 1.44269504);
  // ln 2 in two parts, the first so short that its product is exact.
  precise const float r = bounded - twos * 0.693359375 + twos * 2.12194440e-4;
  const float series =
      1 + r * (1 + r * (0.5 + r * (1.0 / 6 + r * (1.0 / 24 + r * (1.0 / 120 + r * (1.0 / 720 + r * (1.0 / 5040)))))));
  return x < -87.0 ? 0 : series * intBitsToFloat(int(twos) + 127 << 23);
}

// Taking whole quarters from a number of turns is exact.
vec2 cosine_and_sine(float turns) {
  precise const float fraction = turns - roundEven(turns);
  const float quarters = roundEven(4 * fraction);
  precise const float rest = fraction - 0.25 * quarters;
  const float r = 6.28318531 * rest;
  const float s = r * r;
  const vec2 near =
      vec2(1 - s * (0.5 - s * (1.0 / 24 - s * (1.0 / 720 - s * (1.0 / 40320)))),
           r * (1 - s * (1.0 / 6 - s * (1.0 / 120 - s * (1.0 / 5040 - s * (1.0 / 362880))))));
  const vec2 turned = (int(quarters) & 1) != 0 ? vec2(-near.y, near.x) : near;
  return (int(quarters) & 2) != 0 ? -turned : turned;
}

// SiLU, or GELU by tanh: (1 + tanh u) / 2 is the logistic function of 2u.
float activate(float x, bool gelu) {
  const float z = gelu ? 1.59576912 * x * (1 + 0.044715 * x * x) : x;
  return z < -87.0 ? 0 : x / (1 + exponential(-z));
}

// max(x, 0) + ln(1 + t) for t = e^-|x|. The logarithm is 2 atanh(t / (2 + t)), which keeps a small t.
float softplus(float x) {
  const float t = exponential(-abs(x));
  const float s = t / (2 + t);
  float series = 0;
  [[unroll]] for (int power = 15; power > 0; power -= 2) series = series * s * s + 2.0 / power;
  return max(x, 0) + s * series;
}

// Kahan's sum, in x. A plain one drifts when a long row holds one value over and over.
void accumulate(inout vec2 sum, float term) {
  precise const float corrected = term - sum.y;
  precise const float total = sum.x + corrected;
  precise const float excess = total - sum.x - corrected;
  sum = vec2(total, excess);
}

float sum_of_squares(Row x, uint count, float centre) {
  vec2 squares = vec2(0);
  for (uint i = lane(); i < count; i += kTeam) {
    precise const float difference = load(x, i) - centre;
    accumulate(squares, difference * difference);
  }
  return team_sum(squares.x);
}

// What a norm multiplies `x - centre` by.
float inverse_deviation(Row x, uint count, float centre, float eps) {
  return inversesqrt(sum_of_squares(x, count, centre) / count + eps);
}
