// Writes the file that teaches a stock assembler the chip's mnemonics and CSR names.
#include <fmt/format.h>
#include <fmt/os.h>

#include <string>
#include <utility>
#include <vector>

#include "soc/isa/csr.hpp"
#include "soc/isa/instruction.hpp"
#include "soc/isa/operands.hpp"

namespace etsim::isa {
namespace {

// `index(base)` is split by calling it as a macro: the name ends at the parenthesis.
void write_register(fmt::ostream& out, char file, std::string_view name, unsigned number) {
  out.print(".set .Let_{0}_{1}, {2}\n", file, name, number);
  if (file == 'm') return;
  out.print(
      ".macro et_index_{0}_{1} base\n.set .Let_index, {2}\n.set .Let_base, \".Let_base\\base\"\n.endm\n",
      file, name, number);
  // GCC prints an operand of the constraint A with an offset of 0.
  if (file == 'x') out.print(".set \".Let_base({0})\", {1}\n.set \".Let_base0({0})\", {1}\n", name, number);
}

void write_register_names(fmt::ostream& out) {
  for (unsigned number = 0; number < 32; ++number) {
    write_register(out, 'x', fmt::format("x{}", number), number);
    write_register(out, 'x', kIntegerNames[number], number);
    write_register(out, 'f', fmt::format("f{}", number), number);
    write_register(out, 'f', kFloatNames[number], number);
  }
  write_register(out, 'x', "fp", 8);
  for (unsigned number = 0; number < 8; ++number) {
    write_register(out, 'm', fmt::format("m{}", number), number);
    out.print(".set .Let_r_{}, {}\n", kRoundingNames[number], number);
  }
}

// The vendor's assembler knows these too. They are the firmware's, or belong to units that are not modelled.
constexpr std::pair<std::string_view, unsigned> kOtherCsrs[] = {{"matp", 0x7c0},
                                                                {"minstmask", 0x7cd},
                                                                {"minstmatch", 0x7ce},
                                                                {"cache_invalidate", 0x7d0},
                                                                {"menable_shadows", 0x7d2},
                                                                {"excl_mode", 0x7d3},
                                                                {"mbusaddr", 0x7d5},
                                                                {"mcache_control", 0x7e0},
                                                                {"evict_sw", 0x7f9},
                                                                {"flush_sw", 0x7fb},
                                                                {"lock_sw", 0x7fd},
                                                                {"unlock_sw", 0x7ff},
                                                                {"tex_send", 0x807},
                                                                {"dcache_debug", 0xfc0}};
constexpr std::pair<std::string_view, unsigned> kOtherCsrsInFours[] = {
    {"validation", 0x8d0}, {"portctrl", 0x9cc}, {"porthead", 0xcc8}, {"portheadnb", 0xccc}};

// The macro sets .Let_csr to a name's number, or to zero for anything else.
void write_csr_names(fmt::ostream& out) {
  out.print(".macro et_find_csr name\n.set .Let_csr, 0\n");
  const auto name = [&](std::string_view text, unsigned number) {
    out.print(".ifc {},\\name\n.set .Let_csr, {:#x}\n.endif\n", text, number);
  };
  for (const CsrInfo& csr : all_csrs()) name(csr.name, csr.number);
  for (const auto& [text, number] : kOtherCsrs) name(text, number);
  for (const auto& [text, first] : kOtherCsrsInFours) {
    for (unsigned i = 0; i < 4; ++i) name(fmt::format("{}{}", text, i), first + i);
  }
  out.print(".endm\n");
}

// As plain symbols, names such as `stall` and `tensor_load` would capture a program's own functions. So a
// macro looks the name up, and removes itself for a moment to reach the instruction that it hides.
void write_csr_macro(fmt::ostream& out, std::string_view name, std::string_view before,
                     std::string_view after) {
  out.print(
      ".macro et_define_{0}\n.macro {0} {1}csr{2}\n.purgem {0}\n"
      "et_find_csr \\csr\n.if .Let_csr\n{0} {3}.Let_csr{4}\n.else\n{0} {3}\\csr{4}\n.endif\n"
      "et_define_{0}\n.endm\n.endm\net_define_{0}\n",
      name, before.empty() ? "" : "result, ", after.empty() ? "" : ", value:vararg", before, after);
}

void write_csr_macros(fmt::ostream& out) {
  write_csr_macro(out, "csrr", "\\result, ", "");
  for (const std::string_view action : {"w", "s", "c", "wi", "si", "ci"}) {
    write_csr_macro(out, fmt::format("csr{}", action), "", ", \\value");
    write_csr_macro(out, fmt::format("csrr{}", action), "\\result, ", ", \\value");
  }
}

char file_of(const Operand& operand) { return "xfmr"[static_cast<unsigned>(operand.kind)]; }

// `offset(base)` may hold a relocation, so the assembler itself has to read it.
void write_offset_macro(fmt::ostream& out, const Operation& row) {
  out.print(".macro {} data, address:vararg\n.insn {} {:#x}, {}, \\data, \\address\n.endm\n", row.name,
            row.memory.direction == Direction::load ? 'i' : 's', row.match & 127, row.match >> 12 & 7);
}

void write_macro(fmt::ostream& out, const Operation& row) {
  std::vector<std::string> parameters;
  std::string body;
  std::string word = fmt::format("{:#x}", row.match);
  const size_t parenthesis = row.operands.find('(');
  for (size_t at = 0; at < row.operands.size(); ++at) {
    const Operand* operand = find_operand(row.operands[at]);
    if (operand == nullptr || operand->kind == OperandKind::ignored) continue;
    const std::string parameter = fmt::format("p{}", at);
    std::string value;
    if (parenthesis != std::string_view::npos && at + 1 == parenthesis) {
      parameters.emplace_back("index, base");  // `base` is empty unless a space precedes the parenthesis
      body += fmt::format("et_index_{}_\\index\\base\n", file_of(*operand));
      value = ".Let_index";
    } else if (at > parenthesis) {
      if (row.operands[parenthesis - 1] == ',') {
        parameters.emplace_back("base, rest");
        body += ".set .Let_base, \".Let_base\\base\\rest\"\n";
      }
      value = ".Let_base";
    } else if (operand->kind <= OperandKind::rounding) {
      parameters.push_back(parameter + (operand->is_register() ? ":req" : "=dyn"));
      value = fmt::format(".Let_{}_\\{}", file_of(*operand), parameter);
    } else {
      parameters.push_back(parameter + ":vararg");
      value = fmt::format("(\\{})", parameter);
      // Twenty-bit constants are commonly written as bit patterns, signed or not.
      const int limit = 1 << (operand->width - (operand->is_signed() && operand->width < 20 ? 1 : 0));
      body +=
          fmt::format(".if {0} < {1} || {0} >= {2}\n.error \"{3}: the immediate is out of range\"\n.endif\n",
                      value, operand->is_signed() ? -(1 << (operand->width - 1)) : 0, limit, row.name);
    }
    for (const Operand::Piece& piece : operand->pieces()) {
      word += fmt::format(" | ((({} >> {}) & {}) << {})", value, piece.position,
                          bits(~0U, piece.high - piece.low, 0), piece.low);
    }
  }
  const bool looks_long = (row.match & 0x1f) == 0x1f;  // .insn takes these opcodes for 48 or 64 bits
  out.print(".macro {} {}\n{}{} {}\n.endm\n", row.name, fmt::join(parameters, ", "), body,
            looks_long ? ".4byte" : ".insn 4,", word);
}

}  // namespace
}  // namespace etsim::isa

int main(int argc, char** argv) {
  using namespace etsim::isa;
  if (argc != 2) return 2;
  try {
    auto out = fmt::output_file(argv[1]);
    out.print("# Generated from etsim's instruction table.\n.ifndef .Let_included\n.set .Let_included, 1\n");
    write_register_names(out);
    write_csr_names(out);
    write_csr_macros(out);
    for (const Operation& row : vendor_operations()) {
      const bool has_offset = row.operands.ends_with("i(s)") || row.operands.ends_with("q(s)");
      (has_offset ? write_offset_macro : write_macro)(out, row);
    }
    out.print(".endif\n");
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
