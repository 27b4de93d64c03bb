#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "runtime/assembler.hpp"
#include "runtime/process.hpp"
#include "sim/commands.hpp"
#include "sim/data_folder.hpp"

namespace etsim::sim {

ExitStatus cc_command(const std::vector<std::string>& arguments) {
  const auto has = [&](std::string_view option) { return std::ranges::count(arguments, option) != 0; };
  if (std::ranges::none_of(arguments, [](const std::string& word) { return word.starts_with("-o"); })) {
    throw std::invalid_argument("usage: etsim cc SOURCE... -o KERNEL.elf [compiler options]");
  }
  const std::filesystem::path support = data_folder() / "cc";
  std::vector<std::string> command = runtime::compiler_command();
  // The user's options come after ours, and so override them.
  command.insert(command.end(), {"-O2", "-g", "-ffreestanding", "-fno-exceptions"});
  // The assembler reads its files as one text, so every source has the mnemonics without asking.
  command.insert(command.end(), {"-Xassembler", support / "et_isa.inc"});
  command.insert(command.end(), arguments.begin(), arguments.end());
  if (!has("-c") && !has("-S") && !has("-E")) {
    if (!has("-nostartfiles")) command.insert(command.end(), {"-x", "none", support / "start.S"});
    // The card's runtime moves a kernel, and mends only the pointers that have relocations.
    command.insert(command.end(),
                   {"-T", support / "kernel.ld", "-Wl,--emit-relocs,--no-warn-rwx-segments", "-lgcc"});
  }

  const runtime::ProcessResult compiler = runtime::run_process(command);
  fmt::print("{}", compiler.output);
  fmt::print(stderr, "{}", compiler.errors);
  return compiler.status == 0 ? kFine : kBadInput;
}

}  // namespace etsim::sim
