// SiLU and GELU. Each is x times a logistic function, since (1 + tanh(u)) / 2 = 1 / (1 + e^(-2u)).
#pragma once

#include "kernels/et/lib/math.hpp"

namespace etsim::kernels::et {

// Either keeps its constants in vectors 0, 1 and 19 from `prepare` on. Its factor is 1 / (1 + 2^exponent).
struct Silu {
  static constexpr Vector<0> kOne{};
  static constexpr Vector<1> kNegatedToBase2{};

  ETSIM_INLINE static void prepare() {
    broadcast(kOne, 1);
    broadcast(kNegatedToBase2, -kLog2E);
  }

  template <class Exponent, class X>
  ETSIM_INLINE static void find_exponent(Exponent exponent, X x) {
    multiply(exponent, x, kNegatedToBase2);
  }

  template <class Factor, class X>
  ETSIM_INLINE static void find_factor(Factor factor, X x) {
    find_exponent(factor, x);
    exp2(factor, factor);
    add(factor, factor, kOne);
    reciprocal(factor, factor);
  }
};

// u = sqrt(2 / pi) (x + 0.044715 x^3)
struct Gelu {
  static constexpr Vector<0> kOne{};
  static constexpr Vector<1> kLinear{};
  static constexpr Vector<19> kCubic{};

  ETSIM_INLINE static void prepare() {
    constexpr float kExponentOfX = -2 * 0.7978845608028654F * kLog2E;
    broadcast(kOne, 1);
    broadcast(kLinear, kExponentOfX);
    broadcast(kCubic, 0.044715F * kExponentOfX);
  }

  template <class Exponent, class X>
  ETSIM_INLINE static void find_exponent(Exponent exponent, X x) {
    multiply(exponent, x, x);
    multiply_add(exponent, exponent, kCubic, kLinear);
    multiply(exponent, exponent, x);
  }

  template <class Factor, class X>
  ETSIM_INLINE static void find_factor(Factor factor, X x) {
    find_exponent(factor, x);
    exp2(factor, factor);
    add(factor, factor, kOne);
    reciprocal(factor, factor);
  }
};

}  // namespace etsim::kernels::et
