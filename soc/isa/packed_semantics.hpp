// What the packed integer, move and mask instructions compute.
#pragma once

#include <bit>

#include "soc/isa/instruction.hpp"

namespace etsim::isa::packed {

using Signed = SignedVector;
using Function = Vector (*)(Vector, Vector);

inline Vector select(Vector condition, Vector yes, Vector no) {
  return (yes & condition) | (no & ~condition);
}

inline Vector add(Vector a, Vector b) { return a + b; }
inline Vector sub(Vector a, Vector b) { return a - b; }
inline Vector mul(Vector a, Vector b) { return a * b; }
inline Vector bit_and(Vector a, Vector b) { return a & b; }
inline Vector bit_or(Vector a, Vector b) { return a | b; }
inline Vector bit_xor(Vector a, Vector b) { return a ^ b; }
inline Vector bit_not(Vector a, Vector /*b*/) { return ~a; }
inline Vector eq(Vector a, Vector b) { return (Vector)(a == b); }
inline Vector lt(Vector a, Vector b) { return (Vector)((Signed)a < (Signed)b); }
inline Vector le(Vector a, Vector b) { return ~lt(b, a); }
inline Vector ltu(Vector a, Vector b) { return (Vector)(a < b); }
inline Vector nonzero(Vector a, Vector /*b*/) { return (Vector)(a != 0); }
inline Vector min(Vector a, Vector b) { return select(lt(a, b), a, b); }
inline Vector max(Vector a, Vector b) { return select(lt(a, b), b, a); }
inline Vector minu(Vector a, Vector b) { return select(ltu(a, b), a, b); }
inline Vector maxu(Vector a, Vector b) { return select(ltu(a, b), b, a); }
inline Vector sll(Vector a, Vector b) { return a << (b & 31) & (Vector)(b < 32); }
inline Vector srl(Vector a, Vector b) { return a >> (b & 31) & (Vector)(b < 32); }
inline Vector sra(Vector a, Vector b) { return (Vector)((Signed)a >> (Signed)minu(b, broadcast(31))); }
inline Vector sat8(Vector a, Vector /*b*/) { return min(max(a, broadcast(-128)), broadcast(127)) & 0xff; }
inline Vector satu8(Vector a, Vector /*b*/) { return min(max(a, Vector{}), broadcast(255)); }
inline Vector second(Vector /*a*/, Vector b) { return b; }

inline Vector mulhu(Vector a, Vector b) {
  for (unsigned e = 0; e < kLanes; ++e) a[e] = static_cast<uint32_t>(uint64_t{a[e]} * b[e] >> 32);
  return a;
}
inline Vector mulh(Vector a, Vector b) { return mulhu(a, b) - (lt(a, Vector{}) & b) - (lt(b, Vector{}) & a); }

// The low Bits of every lane, side by side, repeated to fill the register.
template <unsigned Bits>
Vector pack_repeat(Vector a, Vector /*b*/) {
  constexpr unsigned kPerWord = 32 / Bits;
  Vector result{};
  for (unsigned e = 0; e < kLanes; ++e) {
    for (unsigned part = 0; part < kPerWord; ++part) {
      result[e] |= (a[(e * kPerWord + part) % kLanes] & ((1U << Bits) - 1)) << (part * Bits);
    }
  }
  return result;
}

inline Vector swizzle(Vector a, Vector pattern) {
  Vector result;
  for (unsigned e = 0; e < kLanes; ++e) result[e] = a[(e & 4) | (pattern[0] >> 2 * (e & 3) & 3)];
  return result;
}

// The immediate is the top 20 bits of a float. Its last digit repeats below, rounded.
inline Vector expand_float(Vector /*a*/, Vector top) {
  const Vector digit = top & 15;
  return top << 12 | digit << 8 | digit << 4 | ((digit + (digit >> 3)) & 15);
}

template <Function F>
Outcome registers(HartState& hart, const Instruction& in) {
  write_lanes(hart.f[in.rd], F(hart.f[in.rs1], hart.f[in.rs2]), hart.m[0]);
  return Outcome::next;
}

template <Function F>
Outcome immediate(HartState& hart, const Instruction& in) {
  write_lanes(hart.f[in.rd], F(hart.f[in.rs1], broadcast(in.immediate)), hart.m[0]);
  return Outcome::next;
}

template <Function F>
Outcome to_mask(HartState& hart, const Instruction& in) {
  const Vector truth = F(hart.f[in.rs1], hart.f[in.rs2]);
  unsigned mask = 0;
  for (unsigned e = 0; e < kLanes; ++e) mask |= truth[e] & 1U << e;
  hart.m[in.rd] = (hart.m[in.rd] & ~hart.m[0]) | (mask & hart.m[0]);
  return Outcome::next;
}

inline Outcome broadcast_integer(HartState& hart, const Instruction& in) {
  write_lanes(hart.f[in.rd], broadcast(static_cast<uint32_t>(hart.x[in.rs1])), hart.m[0]);
  return Outcome::next;
}

inline Outcome choose_by_lane(HartState& hart, const Instruction& in) {
  write_lanes(hart.f[in.rd], select(nonzero(hart.f[in.rs1], Vector{}), hart.f[in.rs2], hart.f[in.rs3]),
              hart.m[0]);
  return Outcome::next;
}

inline Outcome choose_by_mask(HartState& hart, const Instruction& in) {
  hart.f[in.rd] = select(lane_bits(hart.m[0]), hart.f[in.rs1], hart.f[in.rs2]);
  return Outcome::next;
}

template <class Lane>
Outcome extract(HartState& hart, const Instruction& in) {
  hart.x[in.rd] = static_cast<Lane>(hart.f[in.rs1][in.immediate]);
  return Outcome::next;
}

template <uint64_t (*F)(uint64_t, uint64_t)>
Outcome mask_logic(HartState& hart, const Instruction& in) {
  hart.m[in.rd] = static_cast<uint8_t>(F(hart.m[in.rs1], hart.m[in.rs2]));
  return Outcome::next;
}

constexpr uint64_t invert(uint64_t a, uint64_t /*b*/) { return ~a; }

template <uint8_t Flip>
Outcome mask_count(HartState& hart, const Instruction& in) {
  hart.x[in.rd] = std::popcount<uint8_t>(hart.m[in.rs1] ^ Flip);
  return Outcome::next;
}

inline Outcome set_mask(HartState& hart, const Instruction& in) {
  hart.m[in.rd] = static_cast<uint8_t>(hart.x[in.rs1] | in.immediate);
  return Outcome::next;
}

inline Outcome set_all_masks(HartState& hart, const Instruction& in) {
  hart.m = std::bit_cast<decltype(hart.m)>(hart.x[in.rs1]);
  return Outcome::next;
}

inline Outcome get_all_masks(HartState& hart, const Instruction& in) {
  hart.x[in.rd] = std::bit_cast<uint64_t>(hart.m);
  return Outcome::next;
}

}  // namespace etsim::isa::packed
