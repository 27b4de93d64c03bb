// Reductions, and the functions that the chip lacks: it has no divide, square root or sine.
#pragma once

#include "kernels/et/lib/vector.hpp"

namespace etsim::kernels::et {

inline constexpr float kLog2E = 1.4426950408889634F;
inline constexpr double kTwoPi = 6.283185307179586;

// The reductions need a full mask, and overwrite their vector.
template <class V>
ETSIM_INLINE float sum_of_lanes(V vector) {
  swizzle<kSwapPairs>(kScratch0, vector);
  add(vector, vector, kScratch0);
  swizzle<kSwapNeighbours>(kScratch0, vector);
  add(vector, vector, kScratch0);
  return lane<0>(vector) + lane<4>(vector);
}

template <class V>
ETSIM_INLINE float maximum_of_lanes(V vector) {
  swizzle<kSwapPairs>(kScratch0, vector);
  maximum(vector, vector, kScratch0);
  swizzle<kSwapNeighbours>(kScratch0, vector);
  maximum(vector, vector, kScratch0);
  const float low = lane<0>(vector);
  const float high = lane<4>(vector);
  return low > high ? low : high;
}

ETSIM_INLINE float reciprocal(float x) {
  broadcast(kScratch0, x);
  reciprocal(kScratch1, kScratch0);
  return lane<0>(kScratch1);
}

ETSIM_INLINE float log2(float x) {
  broadcast(kScratch0, x);
  log2(kScratch1, kScratch0);
  return lane<0>(kScratch1);
}

ETSIM_INLINE float reciprocal_square_root(float x) {
  broadcast(kScratch0, -0.5F * log2(x));
  exp2(kScratch1, kScratch0);
  const float estimate = lane<0>(kScratch1);
  // The logarithm's error grows with its size. One Newton step removes it.
  return estimate * (1.5F - 0.5F * x * estimate * estimate);
}

// The vector becomes e^(vector - largest).
template <class V>
ETSIM_INLINE void exponentiate(V vector, float largest) {
  broadcast(kScratch0, largest);
  subtract(vector, vector, kScratch0);
  broadcast(kScratch0, kLog2E);
  multiply(vector, vector, kScratch0);
  exp2(vector, vector);
}

// The coefficient of t^power in the Taylor series of sin(2 pi t).
constexpr float sine_coefficient(int power) {
  double coefficient = kTwoPi;
  for (int n = 3; n <= power; n += 2) coefficient *= -kTwoPi * kTwoPi / (n * (n - 1));
  return static_cast<float>(coefficient);
}

// Horner's rule, downwards from t^kPower, with t^2 in scratch 1 and the sum so far in scratch 2.
template <int kPower>
ETSIM_INLINE void add_sine_terms() {
  constexpr float kCoefficient = sine_coefficient(kPower);
  broadcast(kScratch0, kCoefficient);
  multiply_add(kScratch2, kScratch2, kScratch1, kScratch0);
  if constexpr (kPower > 1) add_sine_terms<kPower - 2>();
}

// t becomes sin(2 pi t). For |t| <= 1/4 the first term left out is below 1e-9.
template <class V>
ETSIM_INLINE void sine_of_quarter_turn(V t) {
  multiply(kScratch1, t, t);
  broadcast(kScratch2, 0);
  add_sine_terms<13>();
  multiply(t, t, kScratch2);
}

// An angle in turns loses its whole part exactly, which one in radians would not. Overwrites `turns`.
template <class Sine, class Cosine, class Turns>
ETSIM_INLINE void sine_and_cosine(Sine sine, Cosine cosine, Turns turns) {
  constexpr auto kMagnitude = kScratch1;
  round_to_nearest(kScratch0, turns);
  subtract(turns, turns, kScratch0);
  multiply_signs(kMagnitude, turns, turns);

  broadcast(cosine, 0.25F);
  subtract(cosine, cosine, kMagnitude);
  broadcast(sine, 0.5F);
  subtract(sine, sine, kMagnitude);
  minimum(sine, sine, kMagnitude);
  copy_sign(sine, sine, turns);

  sine_of_quarter_turn(sine);
  sine_of_quarter_turn(cosine);
}

}  // namespace etsim::kernels::et
