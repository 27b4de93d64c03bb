// The letters of `Operation::operands`, and the bits that each stands for.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "soc/isa/hart_state.hpp"

namespace etsim::isa {

enum class OperandKind : uint8_t { x, f, m, rounding, signed_number, number, target, csr, ignored };

struct Operand {
  struct Piece {
    uint8_t high, low;  // in the instruction
    uint8_t position;   // of its lowest bit in the value
  };

  char letter;
  OperandKind kind;
  uint8_t width;
  uint8_t piece_count;
  std::array<Piece, 4> all_pieces;
  bool written = false;

  constexpr auto pieces() const { return std::span(all_pieces).first(piece_count); }
  constexpr bool is_register() const { return kind <= OperandKind::m; }
  constexpr bool is_signed() const {
    return kind == OperandKind::signed_number || kind == OperandKind::target;
  }

  constexpr int32_t extract(uint32_t word) const {
    uint64_t value = 0;
    for (const Piece& piece : pieces()) value |= bits(word, piece.high, piece.low) << piece.position;
    return static_cast<int32_t>(is_signed() ? sign_extend(value, width) : static_cast<int64_t>(value));
  }
  constexpr uint32_t insert(uint32_t value) const {
    uint64_t word = 0;
    for (const Piece& piece : pieces())
      word |= bits(value >> piece.position, piece.high - piece.low, 0) << piece.low;
    return static_cast<uint32_t>(word);
  }
};

// clang-format off
inline constexpr std::array kOperands{
    Operand{'d', OperandKind::x, 5, 1, {{{11, 7, 0}}}, true},
    Operand{'s', OperandKind::x, 5, 1, {{{19, 15, 0}}}},
    Operand{'t', OperandKind::x, 5, 1, {{{24, 20, 0}}}},
    Operand{'D', OperandKind::f, 5, 1, {{{11, 7, 0}}}, true},
    Operand{'F', OperandKind::f, 5, 1, {{{11, 7, 0}}}},  // store data in the destination's place
    Operand{'S', OperandKind::f, 5, 1, {{{19, 15, 0}}}},
    Operand{'T', OperandKind::f, 5, 1, {{{24, 20, 0}}}},
    Operand{'R', OperandKind::f, 5, 1, {{{31, 27, 0}}}},
    Operand{'M', OperandKind::m, 3, 1, {{{9, 7, 0}}}, true},
    Operand{'N', OperandKind::m, 3, 1, {{{17, 15, 0}}}},
    Operand{'O', OperandKind::m, 3, 1, {{{22, 20, 0}}}},
    Operand{'r', OperandKind::rounding, 3, 1, {{{14, 12, 0}}}},
    Operand{'i', OperandKind::signed_number, 12, 1, {{{31, 20, 0}}}},
    Operand{'q', OperandKind::signed_number, 12, 2, {{{31, 25, 5}, {11, 7, 0}}}},
    Operand{'n', OperandKind::signed_number, 10, 2, {{{31, 27, 5}, {24, 20, 0}}}},
    Operand{'v', OperandKind::signed_number, 20, 1, {{{31, 12, 0}}}},
    Operand{'u', OperandKind::number, 20, 1, {{{31, 12, 0}}}},
    Operand{'h', OperandKind::number, 6, 1, {{{25, 20, 0}}}},
    Operand{'k', OperandKind::number, 5, 1, {{{24, 20, 0}}}},
    Operand{'l', OperandKind::number, 3, 1, {{{22, 20, 0}}}},
    Operand{'w', OperandKind::number, 8, 2, {{{24, 20, 3}, {14, 12, 0}}}},
    Operand{'z', OperandKind::number, 5, 1, {{{19, 15, 0}}}},
    Operand{'b', OperandKind::target, 13, 4, {{{31, 31, 12}, {7, 7, 11}, {30, 25, 5}, {11, 8, 1}}}},
    Operand{'j', OperandKind::target, 21, 4, {{{31, 31, 20}, {19, 12, 12}, {20, 20, 11}, {30, 21, 1}}}},
    Operand{'c', OperandKind::csr, 12, 1, {{{31, 20, 0}}}},
    Operand{'_', OperandKind::ignored, 12, 1, {{{31, 20, 0}}}},
    Operand{'*', OperandKind::ignored, 22, 2, {{{31, 15, 5}, {11, 7, 0}}}},
};
// clang-format on

// Null for punctuation.
constexpr const Operand* find_operand(char letter) {
  for (const Operand& operand : kOperands) {
    if (operand.letter == letter) return &operand;
  }
  return nullptr;
}

// The bits that no operand takes.
constexpr uint32_t fixed_bits(std::string_view operands) {
  uint32_t mask = ~0U;
  for (const char letter : operands) {
    if (const Operand* operand = find_operand(letter)) mask &= ~operand->insert(~0U);
  }
  return mask;
}

inline constexpr std::array<std::string_view, 32> kIntegerNames{
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0",  "a1",  "a2", "a3", "a4", "a5",
    "a6",   "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6"};
inline constexpr std::array<std::string_view, 32> kFloatNames{
    "ft0", "ft1", "ft2", "ft3", "ft4",  "ft5",  "ft6", "ft7", "fs0",  "fs1", "fa0",
    "fa1", "fa2", "fa3", "fa4", "fa5",  "fa6",  "fa7", "fs2", "fs3",  "fs4", "fs5",
    "fs6", "fs7", "fs8", "fs9", "fs10", "fs11", "ft8", "ft9", "ft10", "ft11"};
inline constexpr std::array<std::string_view, 8> kRoundingNames{"rne", "rtz", "rdn", "rup",
                                                                "rmm", "5",   "6",   "dyn"};

}  // namespace etsim::isa
