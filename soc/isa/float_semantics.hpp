// What the floating-point instructions compute. A scalar one is its packed twin on lane 0.
#pragma once

#include <type_traits>

#include "soc/isa/host_simd.hpp"
#include "soc/isa/instruction.hpp"
#include "soc/isa/softfloat.hpp"

namespace etsim::isa::floating {

enum class Result : uint8_t { scalar, packed, integer, truth, mask };

// Which operands of a fused operation are negated.
enum Negation : uint8_t { kPlain = 0, kNegateAddend = 1, kNegateProduct = 2, kNegateBoth = 3 };

inline uint8_t rounding_of(const HartState& hart, const Instruction& in) {
  return in.rounding == fp::kDynamic ? hart.frm : in.rounding;
}

// Calls F with as many of the operands as it takes.
template <auto F, Negation N, class T, class... Extra>
T apply(T a, T b, T c, Extra... extra) {
  if constexpr (std::is_invocable_v<decltype(F), T, Extra...>) {
    return F(a, extra...);
  } else if constexpr (std::is_invocable_v<decltype(F), T, T, Extra...>) {
    return F(a, b, extra...);
  } else {
    return F(a ^ ((N & kNegateProduct) != 0 ? fp::kSign : 0), b,
             c ^ ((N & kNegateAddend) != 0 ? fp::kSign : 0), extra...);
  }
}

template <Result R, auto F, Negation N = kPlain>
Outcome exact(HartState& hart, const Instruction& in) {
  const fp::Environment env{rounding_of(hart, in), hart.fflags};
  if (env.rounding > fp::kNearestAway) return Outcome::illegal;
  const auto lane = [&](unsigned e) -> uint32_t {
    return apply<F, N, uint32_t>(hart.f[in.rs1][e], hart.f[in.rs2][e], hart.f[in.rs3][e], env);
  };
  if constexpr (R == Result::scalar) {
    hart.f[in.rd] = Vector{lane(0)};
  } else if constexpr (R == Result::integer) {
    hart.x[in.rd] = sign_extend(lane(0), 32);
  } else if constexpr (R == Result::truth) {
    hart.x[in.rd] = lane(0) & 1;
  } else {
    const unsigned active = hart.m[0];
    for (unsigned e = 0; e < kLanes; ++e) {
      if (!bit(active, e)) continue;
      if constexpr (R == Result::packed) {
        hart.f[in.rd][e] = lane(e);
      } else {
        hart.m[in.rd] = (hart.m[in.rd] & ~(1U << e)) | (lane(e) & 1U << e);
      }
    }
  }
  return Outcome::next;
}

template <Result R, auto F, auto OnHost, Negation N>
Outcome on_host(HartState& hart, const Instruction& in) {
  if (rounding_of(hart, in) != fp::kNearestEven) [[unlikely]] {
    return exact<R, F, N>(hart, in);
  }
  const Vector value = apply<OnHost, N, Vector>(hart.f[in.rs1], hart.f[in.rs2], hart.f[in.rs3]);
  if constexpr (R == Result::scalar) {
    hart.f[in.rd] = value & Vector{~0U};
  } else {
    write_lanes(hart.f[in.rd], value, hart.m[0]);
  }
  return Outcome::next;
}

template <Result R, auto F, auto OnHost, Negation N = kPlain>
constexpr Semantics both_ways() {
  if constexpr (simd::kAvailable) return {exact<R, F, N>, on_host<R, F, OnHost, N>};
  return {exact<R, F, N>};
}

template <Result R, Negation N>
constexpr Semantics fused() {
  return both_ways<R, fp::multiply_add, simd::multiply_add, N>();
}

constexpr uint32_t copy_sign(uint32_t a, uint32_t b, fp::Environment /*env*/) {
  return (a & ~fp::kSign) | (b & fp::kSign);
}
constexpr uint32_t copy_opposite_sign(uint32_t a, uint32_t b, fp::Environment env) {
  return copy_sign(a, ~b, env);
}
constexpr uint32_t multiply_sign(uint32_t a, uint32_t b, fp::Environment /*env*/) {
  return a ^ (b & fp::kSign);
}
constexpr uint32_t move(uint32_t a, fp::Environment /*env*/) { return a; }

template <auto F>
Outcome from_integer(HartState& hart, const Instruction& in) {
  const fp::Environment env{rounding_of(hart, in), hart.fflags};
  if (env.rounding > fp::kNearestAway) return Outcome::illegal;
  hart.f[in.rd] = Vector{F(static_cast<uint32_t>(hart.x[in.rs1]), env)};
  return Outcome::next;
}

// It has no rounding field, and obeys frm.
inline Outcome narrow_to_half(HartState& hart, const Instruction& in) {
  Instruction dynamic = in;
  dynamic.rounding = fp::kDynamic;
  return exact<Result::packed, fp::to_half>(hart, dynamic);
}

}  // namespace etsim::isa::floating
