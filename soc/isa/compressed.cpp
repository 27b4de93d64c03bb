// RV64C without its double-precision loads and stores.
#include <initializer_list>

#include "soc/isa/instruction.hpp"
#include "soc/isa/operands.hpp"

namespace etsim::isa {
namespace {

constexpr uint32_t kIllegal = 0;
constexpr uint32_t kRa = 1;
constexpr uint32_t kSp = 2;

uint32_t assemble(std::string_view name, std::initializer_list<uint64_t> values) {
  for (const Operation& row : standard_operations()) {
    if (row.name != name) continue;
    uint32_t word = row.match;
    const uint64_t* value = values.begin();
    for (const char letter : row.operands) {
      if (const Operand* operand = find_operand(letter))
        word |= operand->insert(static_cast<uint32_t>(*value++));
    }
    return word;
  }
  return kIllegal;
}

// Bits from `top` down go to the listed positions of an immediate.
uint64_t scatter(uint16_t half, unsigned top, std::initializer_list<unsigned> positions) {
  uint64_t value = 0;
  for (const unsigned position : positions) value |= uint64_t{bit(half, top--)} << position;
  return value;
}

struct Fields {
  explicit Fields(uint16_t half)
      : rd(bits(half, 11, 7)),
        rs2(bits(half, 6, 2)),
        short_rs1(8 + bits(half, 9, 7)),
        short_rs2(8 + bits(half, 4, 2)),
        shift(bits(half, 12, 12) << 5 | rs2),
        small(sign_extend(shift, 6)) {}

  uint64_t rd, rs2, short_rs1, short_rs2, shift, small;
};

uint32_t expand_quadrant0(uint16_t half, const Fields& f) {
  const uint64_t word_offset = scatter(half, 12, {5, 4, 3}) | scatter(half, 6, {2, 6});
  const uint64_t long_offset = scatter(half, 12, {5, 4, 3}) | scatter(half, 6, {7, 6});
  const uint64_t stack_offset = scatter(half, 12, {5, 4, 9, 8, 7, 6, 2, 3});
  switch (half >> 13) {
    case 0: return stack_offset == 0 ? kIllegal : assemble("addi", {f.short_rs2, kSp, stack_offset});
    case 2: return assemble("lw", {f.short_rs2, word_offset, f.short_rs1});
    case 3: return assemble("ld", {f.short_rs2, long_offset, f.short_rs1});
    case 6: return assemble("sw", {f.short_rs2, word_offset, f.short_rs1});
    case 7: return assemble("sd", {f.short_rs2, long_offset, f.short_rs1});
    default: return kIllegal;
  }
}

uint32_t expand_arithmetic(uint16_t half, const Fields& f) {
  constexpr std::array<std::string_view, 8> kNames{"sub", "xor", "or", "and", "subw", "addw", "", ""};
  switch (bits(half, 11, 10)) {
    case 0: return assemble("srli", {f.short_rs1, f.short_rs1, f.shift});
    case 1: return assemble("srai", {f.short_rs1, f.short_rs1, f.shift});
    case 2: return assemble("andi", {f.short_rs1, f.short_rs1, f.small});
    default: return assemble(kNames[f.shift >> 3], {f.short_rs1, f.short_rs1, f.short_rs2});
  }
}

uint32_t expand_quadrant1(uint16_t half, const Fields& f) {
  const uint64_t jump = sign_extend(scatter(half, 12, {11, 4, 9, 8, 10, 6, 7, 3, 2, 1, 5}), 12);
  const uint64_t branch = sign_extend(scatter(half, 12, {8, 4, 3}) | scatter(half, 6, {7, 6, 2, 1, 5}), 9);
  const uint64_t stack_step = sign_extend(scatter(half, 12, {9}) | scatter(half, 6, {4, 6, 8, 7, 5}), 10);
  switch (half >> 13) {
    case 0: return assemble("addi", {f.rd, f.rd, f.small});
    case 1: return f.rd == 0 ? kIllegal : assemble("addiw", {f.rd, f.rd, f.small});
    case 2: return assemble("addi", {f.rd, 0, f.small});
    case 3:
      if (f.small == 0) return kIllegal;
      return f.rd == kSp ? assemble("addi", {kSp, kSp, stack_step}) : assemble("lui", {f.rd, f.small});
    case 4: return expand_arithmetic(half, f);
    case 5: return assemble("jal", {0, jump});
    case 6: return assemble("beq", {f.short_rs1, 0, branch});
    default: return assemble("bne", {f.short_rs1, 0, branch});
  }
}

uint32_t expand_quadrant2(uint16_t half, const Fields& f) {
  const uint64_t high = scatter(half, 12, {5});
  switch (half >> 13) {
    case 0: return assemble("slli", {f.rd, f.rd, f.shift});
    case 2:
      return f.rd == 0 ? kIllegal : assemble("lw", {f.rd, high | scatter(half, 6, {4, 3, 2, 7, 6}), kSp});
    case 3:
      return f.rd == 0 ? kIllegal : assemble("ld", {f.rd, high | scatter(half, 6, {4, 3, 8, 7, 6}), kSp});
    case 4:
      if (f.rs2 != 0) return assemble("add", {f.rd, high != 0 ? f.rd : 0, f.rs2});
      if (f.rd != 0) return assemble("jalr", {high != 0 ? kRa : 0, 0, f.rd});
      return high != 0 ? assemble("ebreak", {}) : kIllegal;
    case 6: return assemble("sw", {f.rs2, scatter(half, 12, {5, 4, 3, 2, 7, 6}), kSp});
    case 7: return assemble("sd", {f.rs2, scatter(half, 12, {5, 4, 3, 8, 7, 6}), kSp});
    default: return kIllegal;
  }
}

}  // namespace

uint32_t expand_compressed(uint16_t half) {
  const Fields fields(half);
  switch (half & 3) {
    case 0: return expand_quadrant0(half, fields);
    case 1: return expand_quadrant1(half, fields);
    default: return expand_quadrant2(half, fields);
  }
}

}  // namespace etsim::isa
