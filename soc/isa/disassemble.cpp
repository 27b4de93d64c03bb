#include <fmt/format.h>

#include "soc/isa/csr.hpp"
#include "soc/isa/instruction.hpp"
#include "soc/isa/operands.hpp"
#include "soc/isa/softfloat.hpp"

namespace etsim::isa {
namespace {

std::string operand_text(const Operand& operand, int32_t value, uint64_t pc) {
  switch (operand.kind) {
    case OperandKind::x: return std::string(kIntegerNames[value]);
    case OperandKind::f: return fmt::format("f{}", value);
    case OperandKind::m: return fmt::format("m{}", value);
    case OperandKind::rounding: return value == fp::kDynamic ? "" : std::string(kRoundingNames[value]);
    case OperandKind::signed_number: return fmt::format("{}", value);
    case OperandKind::number: return value < 64 ? fmt::format("{}", value) : fmt::format("{:#x}", value);
    case OperandKind::target: return fmt::format("{:#x}", pc + value);
    case OperandKind::csr: {
      const CsrInfo* csr = find_csr(value);
      return csr != nullptr ? std::string(csr->name) : fmt::format("{:#x}", value);
    }
    case OperandKind::ignored: break;
  }
  return "";
}

}  // namespace

std::string disassemble(uint32_t word, uint64_t pc) {
  if (is_compressed(word)) word &= 0xffff;
  const uint32_t expanded = is_compressed(word) ? expand_compressed(static_cast<uint16_t>(word)) : word;
  const Operation* row = find_operation(expanded);
  if (row == nullptr) return fmt::format("{} {:#x}", is_compressed(word) ? ".half" : ".word", word);
  std::string text = fmt::format("{} ", row->name);
  for (const char letter : row->operands) {
    if (const Operand* operand = find_operand(letter)) {
      text += operand_text(*operand, operand->extract(expanded), pc);
    } else {
      text += letter;
      if (letter == ',') text += ' ';
    }
  }
  text.erase(text.find_last_not_of(", ") + 1);
  return text;
}

}  // namespace etsim::isa
