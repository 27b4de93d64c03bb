#include "sim/cc/instruction_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "soc/isa/instruction.hpp"
#include "soc/isa/microcode.hpp"

namespace etsim::sim {
namespace {

constexpr size_t kMostInstructions = 50;
constexpr uint32_t kAtomicOpcode = 0x2f;

// Zeros are padding, and `ebreak` and `unimp` are meant to trap. `wfi` exists, for the firmware.
std::optional<std::string> objection(uint32_t word) {
  const isa::Instruction in = isa::decode(word);
  const isa::Operation* row = isa::find_operation(in.word);
  if (row != nullptr) {
    if (in.unit != isa::Unit::microcode) return std::nullopt;
    return fmt::format("the card lacks `{}`; {}", row->name, isa::way_around_microcode(row->name));
  }
  if (word == 0) return std::nullopt;
  return fmt::format("the card lacks the instruction {:#x}; {}", word,
                     (word & 127) == kAtomicOpcode
                         ? "use its own atomics, such as amoaddg.w"
                         : "it runs rv64imfc in user mode, with no double precision");
}

// The function matters when the line is one of a library's.
std::string place_of(const runtime::ElfFile& elf, uint64_t address) {
  const std::vector<runtime::ElfFile::Symbol> symbols = elf.symbols();
  const auto above = std::ranges::upper_bound(symbols, address, {}, &runtime::ElfFile::Symbol::address);
  return fmt::format("{}: error:{}", elf.source_line(address).value_or(fmt::format("{:#x}", address)),
                     above != symbols.begin() ? fmt::format(" in {},", above[-1].name) : "");
}

}  // namespace

std::vector<std::string> find_lacking_instructions(const runtime::ElfFile& elf) {
  std::vector<std::string> messages;
  size_t found = 0;
  for (const auto& [start, bytes] : elf.instruction_runs()) {
    for (size_t at = 0, length = 0; at + 2 <= bytes.size(); at += length) {
      length = isa::is_compressed(std::to_integer<uint32_t>(bytes[at])) ? 2 : 4;
      if (at + length > bytes.size()) break;
      uint32_t word = 0;
      std::memcpy(&word, &bytes[at], length);
      const std::optional<std::string> cause = objection(word);
      if (!cause) continue;
      std::string message = fmt::format("{} {}", place_of(elf, start + at), *cause);
      if (std::ranges::count(messages, message) == 0) messages.push_back(std::move(message));
      if (++found == kMostInstructions) return messages;
    }
  }
  return messages;
}

}  // namespace etsim::sim
