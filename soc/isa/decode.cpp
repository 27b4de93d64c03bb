#include <vector>

#include "soc/isa/csr.hpp"
#include "soc/isa/instruction.hpp"
#include "soc/isa/operands.hpp"

namespace etsim::isa {
namespace {

struct Pattern {
  uint32_t mask;
  const Operation* operation;
};

std::array<std::vector<Pattern>, 128> patterns_by_opcode() {
  std::array<std::vector<Pattern>, 128> patterns;
  for (const auto table : {standard_operations(), vendor_operations()}) {
    for (const Operation& row : table) patterns[row.match & 127].push_back({fixed_bits(row.operands), &row});
  }
  return patterns;
}

// Notes which registers an instruction uses, for the scoreboard.
class Dependencies {
 public:
  explicit Dependencies(Instruction& in) : in_(in) {}

  void wait_for(unsigned slot) {
    if (slot == 0) return;
    in_.waits.at(count_++) = slot;
    if (slot < kMaskSlots) in_.registers |= uint64_t{1} << slot;
  }

  void add(const Operand& operand, unsigned number) {
    if (operand.kind == OperandKind::x) {
      wait_for(number);  // a destination too: integer writes stay in order
      if (!operand.written) return;
      in_.traits |= kUsesIntegerPort;
      in_.rd = number == 0 ? kDiscardedRegister : number;
      if (number != 0) in_.result = number;
      return;
    }
    in_.traits |= kUsesVectorUnit;
    const unsigned slot = (operand.kind == OperandKind::f ? kFloatSlots : kMaskSlots) + number;
    if (!operand.written) return wait_for(slot);
    in_.result = slot;
    if (operand.kind == OperandKind::m) return wait_for(kMaskOverwriteSlots + number);
    in_.traits |= kWritesFloat;
    in_.registers |= uint64_t{1} << slot;
  }

  // What the operands do not show.
  void add_implicit(const Operation& row) {
    constexpr unsigned kX31 = 31;
    if (row.name.find(".p") != std::string_view::npos) {
      in_.traits |= kPacked;
      if (row.unit != Unit::float_to_int) wait_for(kMaskSlots);
    }
    if (row.name == "mova.x.m") {
      in_.traits |= kUsesVectorUnit;
      wait_for(kAnyMaskSlot);
    } else if (row.name == "mova.m.x") {
      in_.traits |= kUsesVectorUnit;
      in_.result = kAnyMaskSlot;
      wait_for(kAnyMaskOverwriteSlot);
    } else if (row.unit == Unit::csr) {
      const CsrInfo* csr = find_csr(in_.immediate);
      const bool has_stride = csr != nullptr && (csr->kind == CsrKind::cache_operation ||
                                                 csr->number == kTensorLoad || csr->number == kTensorStore);
      if (has_stride) wait_for(kX31);
    } else if (row.unit == Unit::system_call) {
      for (unsigned argument = 10; argument < 14; ++argument) wait_for(argument);
    } else if (row.memory.direction == Direction::atomic) {
      if (row.memory.atomic == Atomic::compare_swap) wait_for(kX31);
      if (row.memory.shape == Shape::lanes) wait_for(kFloatSlots + in_.rd);
    }
  }

 private:
  Instruction& in_;
  unsigned count_ = 0;
};

void decode_operands(Instruction& in, const Operation& row) {
  Dependencies dependencies(in);
  for (const char letter : row.operands) {
    const Operand* operand = find_operand(letter);
    if (operand == nullptr || operand->kind == OperandKind::ignored) continue;
    const int32_t value = operand->extract(in.word);
    if (operand->kind == OperandKind::rounding) {
      in.rounding = value;
    } else if (operand->is_register() || letter == 'z') {
      switch (operand->all_pieces[0].low) {
        case 7: in.rd = value; break;
        case 15: in.rs1 = value; break;
        case 20: in.rs2 = value; break;
        default: in.rs3 = value;
      }
      if (operand->is_register()) dependencies.add(*operand, value);
    } else {
      in.immediate = value;
    }
    // Stores find their data in rs3, whichever field names it.
    if (letter == row.operands.front() && row.memory.direction != Direction::load) in.rs3 = value;
  }
  dependencies.add_implicit(row);
}

}  // namespace

const Operation* find_operation(uint32_t word) {
  static const auto kPatterns = patterns_by_opcode();
  for (const Pattern& pattern : kPatterns[word & 127]) {
    if ((word & pattern.mask) == pattern.operation->match) return pattern.operation;
  }
  return nullptr;
}

Instruction decode(uint32_t word, bool flags_are_read) {
  Instruction in;
  in.length = is_compressed(word) ? 2 : 4;
  in.word = is_compressed(word) ? expand_compressed(static_cast<uint16_t>(word)) : word;
  const Operation* row = find_operation(in.word);
  in.unit = row != nullptr ? row->unit : Unit::illegal;
  if (in.unit >= Unit::microcode) return in;

  const Semantics& semantics = row->semantics;
  in.execute =
      flags_are_read || semantics.without_flags == nullptr ? semantics.exact : semantics.without_flags;
  in.memory = row->memory;
  decode_operands(in, *row);
  if (in.unit == Unit::csr) in.rounding = bits(in.word, 14, 12);
  if (in.unit >= Unit::load) in.registers |= kObeysFence;
  in.kind = 2 * static_cast<unsigned>(in.unit) + in.has(kPacked);
  if (in.memory.element_bytes != 0) {
    const Shape shape = in.memory.shape;
    in.traits |= kUsesL1;
    const bool whole_register = shape == Shape::packed || shape == Shape::whole || shape == Shape::block;
    in.span_bytes = whole_register ? kVectorBytes : in.memory.element_bytes;
    if (in.memory.direction == Direction::atomic && shape != Shape::lanes) in.rs3 = in.rs2;
  }
  return in;
}

}  // namespace etsim::isa
