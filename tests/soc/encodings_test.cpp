// The instruction table, the disassembler and the assembler macros, against the vendor's and GNU's encodings.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>
#include <sstream>

#include "sim/text/tsv.hpp"
#include "soc/isa/instruction.hpp"
#include "soc/isa/operands.hpp"
#include "tests/support/kernel.hpp"

namespace etsim::test {
namespace {

std::vector<sim::TsvRow> encodings() {
  auto rows = sim::read_tsv(source_path("tests/data/isa/encodings.tsv"));
  EXPECT_EQ(rows.size(), 213);
  return rows;
}

bool is_graphics(const sim::TsvRow& row) { return row.text("status") == "gfx-disabled"; }

uint32_t random_word(const sim::TsvRow& row, std::mt19937& random) {
  return static_cast<uint32_t>(row.number("match")) | (random() & ~static_cast<uint32_t>(row.number("mask")));
}

template <class T>
T code_at(const runtime::ElfFile& elf, uint64_t offset) {
  T value = 0;
  for (const auto& segment : elf.segments()) {
    const uint64_t within = elf.entry() + offset - segment.address;
    if (within < segment.file_size)
      std::memcpy(&value, &elf.image()[segment.file_offset + within], sizeof value);
  }
  return value;
}

// `pieces` is, for example, "31:25|11:7".
int64_t field(uint32_t word, const std::string& pieces, bool is_signed) {
  std::istringstream text(pieces);
  uint64_t value = 0;
  unsigned width = 0;
  char separator = 0;
  for (unsigned high = 0, low = 0; text >> high >> separator >> low; text >> separator) {
    value = value << (high - low + 1) | isa::bits(word, high, low);
    width += high - low + 1;
  }
  return is_signed ? isa::sign_extend(value, width) : static_cast<int64_t>(value);
}

// An assembler writes zeros where the decoder does not look.
uint32_t without_ignored_bits(const sim::TsvRow& row, uint32_t word) {
  auto kept = static_cast<uint32_t>(row.number("mask"));
  for (const std::string& entry : row.words("fields")) {
    for (uint32_t bit = 1; bit != 0; bit <<= 1) {
      if (field(bit, entry.substr(entry.find('=') + 1), false) != 0) kept |= bit;
    }
  }
  return word & kept;
}

// Written from the vendor's table alone. Empty for a reserved rounding mode, which has no name.
std::string source_of(const sim::TsvRow& row, uint32_t word) {
  const std::string& mnemonic = row.text("mnemonic");
  std::string text = row.text("operands");
  std::erase_if(text, [](char c) { return c == '[' || c == ']'; });
  for (const std::string& entry : row.words("fields")) {
    const std::string name = entry.substr(0, entry.find('='));
    const bool is_signed =
        name == "imm" && (text.find("imm(") != std::string::npos || mnemonic == "faddi.pi" ||
                          mnemonic == "fandi.pi" || mnemonic == "fbci.pi");
    const int64_t value = field(word, entry.substr(name.size() + 1), is_signed);
    std::string operand = std::to_string(value);
    if (name == "rm") {
      operand = std::array{"rne", "rtz", "rdn", "rup", "rmm", "", "", "dyn"}.at(value);
      if (operand.empty()) return "";
    } else if (name != "imm") {
      operand.insert(0, 1, name[0] == 'r' ? 'x' : name[0]);
    }
    text.replace(text.find(name), name.size(), operand);
  }
  return mnemonic + " " + text;
}

TEST(Encodings, TheTableHoldsExactlyTheVendorsInstructionsForKernels) {
  size_t usable = 0;
  for (const sim::TsvRow& row : encodings()) {
    if (is_graphics(row)) continue;
    SCOPED_TRACE(row.text("mnemonic"));
    ++usable;
    const isa::Operation* operation = isa::find_operation(static_cast<uint32_t>(row.number("match")));
    ASSERT_NE(operation, nullptr);
    EXPECT_EQ(operation->name, row.text("mnemonic"));
    EXPECT_EQ(operation->match, row.number("match"));
    EXPECT_EQ(isa::fixed_bits(operation->operands), row.number("mask"));
    EXPECT_EQ(operation->unit == isa::Unit::microcode, row.text("status") == "mcode");
  }
  EXPECT_EQ(isa::vendor_operations().size(), usable);
}

TEST(Encodings, GraphicsInstructionsAreIllegal) {
  std::mt19937 random(1);
  auto rows = encodings();
  std::erase_if(rows, std::not_fn(is_graphics));
  ASSERT_EQ(rows.size(), 27);
  for (const sim::TsvRow& row : rows) {
    for (int trial = 0; trial < 64; ++trial)
      EXPECT_EQ(isa::decode(random_word(row, random)).unit, isa::Unit::illegal) << row.text("mnemonic");
  }
}

TEST(Encodings, NoWordMatchesTwoRows) {
  std::vector<isa::Operation> rows(isa::standard_operations().begin(), isa::standard_operations().end());
  rows.insert(rows.end(), isa::vendor_operations().begin(), isa::vendor_operations().end());
  std::vector<uint32_t> masks;
  for (size_t i = 0; i < rows.size(); ++i) {
    masks.push_back(isa::fixed_bits(rows[i].operands));
    EXPECT_EQ(rows[i].match & ~masks[i], 0) << rows[i].name;
    for (size_t j = 0; j < i; ++j)
      EXPECT_NE((rows[i].match ^ rows[j].match) & masks[i] & masks[j], 0)
          << rows[i].name << ", " << rows[j].name;
  }
}

TEST(Encodings, TheVendorsSyntaxAndOurDisassemblyBothAssembleToTheWord) {
  std::mt19937 random(2);
  std::vector<std::pair<std::string, uint32_t>> lines;
  for (const sim::TsvRow& row : encodings()) {
    for (int trial = 0; trial < 16 && !is_graphics(row); ++trial) {
      const uint32_t word = without_ignored_bits(row, random_word(row, random));
      const std::string source = source_of(row, word);
      if (source.empty()) continue;
      lines.emplace_back(source, word);
      lines.emplace_back(isa::disassemble(word, 0), word);
    }
  }
  ASSERT_GT(lines.size(), 5000);
  std::string body;
  for (const auto& [text, word] : lines) body += text + "\n";
  const runtime::ElfFile elf = assemble_text(body);
  for (size_t i = 0; i < lines.size(); ++i)
    ASSERT_EQ(code_at<uint32_t>(elf, 4 * i), lines[i].second) << lines[i].first;
}

TEST(Encodings, DisassemblyResolvesTargetsAndNamesWhatItCannotDecode) {
  EXPECT_EQ(isa::disassemble(0xfe628ee3, 0x1000), "beq t0, t1, 0xffc");
  EXPECT_EQ(isa::disassemble(0x82029073, 0), "csrrw zero, flb, t0");
  EXPECT_EQ(isa::disassemble(0xffff0505, 0), "addi a0, a0, 1");
  EXPECT_EQ(isa::disassemble(0, 0), ".half 0x0");
  EXPECT_EQ(isa::disassemble(0xffffffff, 0), ".word 0xffffffff");
}

std::vector<int> values(int first, int last, int step = 1) {
  std::vector<int> all;
  for (int value = first; value <= last; value += step) all.push_back(value);
  return all;
}

std::vector<int> without(std::vector<int> all, int value) {
  std::erase(all, value);
  return all;
}

struct CompressedForm {
  std::string narrow;
  std::string wide;
  std::vector<int> first = {0};
  std::vector<int> second = {0};
  std::vector<int> third = {0};
};

std::vector<CompressedForm> compressed_forms() {
  const auto any = values(0, 31);
  const auto named = values(1, 31);
  const auto popular = values(8, 15);
  const auto small = values(-32, 31);
  const auto shifts = values(1, 63);
  std::vector<CompressedForm> forms{
      {"c.addi4spn x{0}, sp, {1}", "addi x{0}, sp, {1}", popular, values(4, 1020, 4)},
      {"c.addi16sp sp, {0}", "addi sp, sp, {0}", without(values(-512, 496, 16), 0)},
      {"c.nop", "nop"},
      {"c.ebreak", "ebreak"},
      {"c.li x{0}, {1}", "addi x{0}, zero, {1}", named, small},
      {"c.lui x{0}, {1} & 0xfffff", "lui x{0}, {1} & 0xfffff", without(named, 2), without(small, 0)},
      {"c.j . + {0}", "jal zero, . + {0}", values(-2048, 2046, 2)},
      {"c.beqz x{0}, . + {1}", "beq x{0}, zero, . + {1}", popular, values(-256, 254, 2)},
      {"c.bnez x{0}, . + {1}", "bne x{0}, zero, . + {1}", popular, values(-256, 254, 2)},
      {"c.jr x{0}", "jalr zero, 0(x{0})", named},
      {"c.jalr x{0}", "jalr ra, 0(x{0})", named},
      {"c.mv x{0}, x{1}", "add x{0}, zero, x{1}", named, named},
  };
  const auto in_place = [&](const std::string& name, const std::string& operand, const auto& a,
                            const auto& b) {
    forms.push_back({"c." + name + " x{0}, " + operand, name + " x{0}, x{0}, " + operand, a, b});
  };
  in_place("addi", "{1}", named, without(small, 0));
  in_place("addiw", "{1}", named, small);
  in_place("andi", "{1}", popular, small);
  in_place("slli", "{1}", named, shifts);
  in_place("srli", "{1}", popular, shifts);
  in_place("srai", "{1}", popular, shifts);
  in_place("add", "x{1}", named, named);
  for (const char* name : {"sub", "xor", "or", "and", "subw", "addw"})
    in_place(name, "x{1}", popular, popular);
  for (const std::string name : {"lw", "ld", "sw", "sd"}) {
    const int size = name[1] == 'w' ? 4 : 8;
    forms.push_back({"c." + name + " x{0}, {2}(x{1})", name + " x{0}, {2}(x{1})", popular, popular,
                     values(0, 31 * size, size)});
    forms.push_back({"c." + name + "sp x{0}, {1}(sp)", name + " x{0}, {1}(sp)", name[0] == 'l' ? named : any,
                     values(0, 63 * size, size)});
  }
  return forms;
}

TEST(Compressed, EveryInstructionExpandsToWhatTheGnuAssemblerWritesUncompressed) {
  std::string narrow;
  std::string wide = ".option norvc\n";
  size_t count = 0;
  for (const CompressedForm& form : compressed_forms()) {
    for (const int a : form.first) {
      for (const int b : form.second) {
        for (const int c : form.third) {
          narrow += fmt::format(fmt::runtime(form.narrow), a, b, c) + "\n";
          wide += fmt::format(fmt::runtime(form.wide), a, b, c) + "\n";
          ++count;
        }
      }
    }
  }
  ASSERT_GT(count, 36'000);
  const runtime::ElfFile halves = assemble_text(narrow);
  const runtime::ElfFile words = assemble_text(wide);
  for (size_t i = 0; i < count; ++i) {
    const auto half = code_at<uint16_t>(halves, 2 * i);
    ASSERT_EQ(isa::expand_compressed(half), code_at<uint32_t>(words, 4 * i)) << std::hex << half;
  }
}

TEST(Compressed, ReservedAndDoublePrecisionEncodingsAreIllegal) {
  for (const uint16_t half : {0x0000, 0x0004, 0x2000, 0x8000, 0xa000, 0x2001, 0x6101, 0x6281, 0x9c41, 0x9c61,
                              0x2002, 0x4002, 0x6002, 0x8002, 0xa002}) {
    EXPECT_EQ(isa::decode(half).unit, isa::Unit::illegal) << std::hex << half;
  }
}

}  // namespace
}  // namespace etsim::test
