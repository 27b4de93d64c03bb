// What the integer instructions compute.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "soc/isa/instruction.hpp"

namespace etsim::isa::integer {

using Signed = int64_t;
using Function = uint64_t (*)(uint64_t, uint64_t);

constexpr uint64_t word(uint64_t a) { return static_cast<int32_t>(a); }

constexpr uint64_t add(uint64_t a, uint64_t b) { return a + b; }
constexpr uint64_t sub(uint64_t a, uint64_t b) { return a - b; }
constexpr uint64_t bit_and(uint64_t a, uint64_t b) { return a & b; }
constexpr uint64_t bit_or(uint64_t a, uint64_t b) { return a | b; }
constexpr uint64_t bit_xor(uint64_t a, uint64_t b) { return a ^ b; }
constexpr uint64_t sll(uint64_t a, uint64_t b) { return a << (b & 63); }
constexpr uint64_t srl(uint64_t a, uint64_t b) { return a >> (b & 63); }
constexpr uint64_t sra(uint64_t a, uint64_t b) { return static_cast<Signed>(a) >> (b & 63); }
constexpr uint64_t eq(uint64_t a, uint64_t b) { return a == b; }
constexpr uint64_t lt(uint64_t a, uint64_t b) { return static_cast<Signed>(a) < static_cast<Signed>(b); }
constexpr uint64_t ltu(uint64_t a, uint64_t b) { return a < b; }
constexpr uint64_t addw(uint64_t a, uint64_t b) { return word(a + b); }
constexpr uint64_t subw(uint64_t a, uint64_t b) { return word(a - b); }
constexpr uint64_t sllw(uint64_t a, uint64_t b) { return word(a << (b & 31)); }
constexpr uint64_t srlw(uint64_t a, uint64_t b) { return word(static_cast<uint32_t>(a) >> (b & 31)); }
constexpr uint64_t sraw(uint64_t a, uint64_t b) { return sra(word(a), b & 31); }
constexpr uint64_t packb(uint64_t a, uint64_t b) { return (a & 0xff) | (b & 0xff) << 8; }
constexpr uint64_t mul(uint64_t a, uint64_t b) { return a * b; }
constexpr uint64_t mulw(uint64_t a, uint64_t b) { return word(a * b); }
constexpr uint64_t mulhu(uint64_t a, uint64_t b) { return static_cast<uint64_t>(__uint128_t{a} * b >> 64); }
constexpr uint64_t mulhsu(uint64_t a, uint64_t b) { return mulhu(a, b) - (sra(a, 63) & b); }
constexpr uint64_t mulh(uint64_t a, uint64_t b) { return mulhsu(a, b) - (sra(b, 63) & a); }

template <class T>
constexpr uint64_t div(uint64_t a, uint64_t b) {
  const auto divisor = static_cast<T>(b);
  if (divisor == 0) return ~uint64_t{0};
  const bool negates =
      std::is_signed_v<T> && divisor == static_cast<T>(-1);  // the host would trap on overflow
  return static_cast<std::make_signed_t<T>>(negates ? static_cast<T>(0 - a) : static_cast<T>(a) / divisor);
}

template <class T>
constexpr uint64_t rem(uint64_t a, uint64_t b) {
  return static_cast<std::make_signed_t<T>>(a - div<T>(a, b) * b);
}

template <Function F>
Outcome registers(HartState& hart, const Instruction& in) {
  hart.x[in.rd] = F(hart.x[in.rs1], hart.x[in.rs2]);
  return Outcome::next;
}

template <Function F>
Outcome immediate(HartState& hart, const Instruction& in) {
  hart.x[in.rd] = F(hart.x[in.rs1], in.immediate);
  return Outcome::next;
}

template <Function F, bool Wanted>
Outcome branch(HartState& hart, const Instruction& in) {
  if ((F(hart.x[in.rs1], hart.x[in.rs2]) != 0) != Wanted) return Outcome::next;
  hart.pc += in.immediate;
  return Outcome::jumped;
}

inline Outcome lui(HartState& hart, const Instruction& in) {
  hart.x[in.rd] = sllw(in.immediate, 12);
  return Outcome::next;
}

inline Outcome auipc(HartState& hart, const Instruction& in) {
  hart.x[in.rd] = hart.pc + sllw(in.immediate, 12);
  return Outcome::next;
}

inline Outcome jal(HartState& hart, const Instruction& in) {
  hart.x[in.rd] = hart.pc + in.length;
  hart.pc += in.immediate;
  return Outcome::jumped;
}

inline Outcome jalr(HartState& hart, const Instruction& in) {
  const uint64_t target = (hart.x[in.rs1] + in.immediate) & ~uint64_t{1};
  hart.x[in.rd] = hart.pc + in.length;
  hart.pc = target;
  return Outcome::jumped;
}

}  // namespace etsim::isa::integer
