#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "runtime/assembler.hpp"
#include "runtime/os/files.hpp"
#include "runtime/os/process.hpp"
#include "sim/cc/instruction_check.hpp"
#include "sim/cc/request.hpp"
#include "sim/commands/commands.hpp"
#include "sim/options/data_folder.hpp"
#include "sim/options/user_output.hpp"
#include "sim/text/terminal.hpp"
#include "soc/memory_map.hpp"

namespace etsim::sim {
namespace fs = std::filesystem;
namespace {

using namespace std::string_literals;
using CommandLine = std::vector<std::string>;

// Debian's C library for this compiler. It takes a gigabyte, so only kernels that use it need it installed.
constexpr std::string_view kLibcPackage = "picolibc-riscv64-unknown-elf";
const fs::path kLibc = "/usr/lib/picolibc/riscv64-unknown-elf";
const std::string kStripDebug = "-Wl,--strip-debug";

CommandLine operator+(CommandLine first, const CommandLine& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

void run_tool(const CommandLine& command) {
  const runtime::ProcessResult tool = runtime::run_process(command);
  if (tool.status != 0) throw std::runtime_error(fmt::format("{} failed:\n{}", command.front(), tool.errors));
}

// The user's options come after ours, and so override them. Their headers, the vendor's included, come first.
CommandLine compile_command(const CompilerRequest& request, const fs::path& support) {
  return runtime::compiler_command() + CommandLine{"-O2", "-g", "-ffreestanding", "-fno-exceptions"} +
         // The assembler reads its files as one text, so every source has the mnemonics without asking.
         CommandLine{"-Xassembler", support / "et_isa.inc"} + request.options +
         CommandLine{"-idirafter", support / "include", "-isystem", kLibc / "include"};
}

// From an archive the linker takes our start-up code only if the sources have no `_start`.
fs::path make_support_archive(const CompilerRequest& request, const fs::path& support,
                              const fs::path& folder) {
  fs::path archive = folder / "support.a";
  CommandLine pack{"riscv64-unknown-elf-ar", "rcs", archive};
  CommandLine assemble = runtime::compiler_command() + request.machine_options + CommandLine{"-g", "-c"};
  if (request.has_linker_script) assemble.emplace_back("-DETSIM_FOREIGN_SCRIPT");
  for (const std::string name : {"start", "support"}) {
    if (name == "start" && !request.wants_start_code) continue;
    pack.push_back(folder / (name + ".o"));
    run_tool(assemble + CommandLine{support / (name + ".S"), "-o", pack.back()});
  }
  run_tool(pack);
  return archive;
}

CommandLine link_options(const CompilerRequest& request, const fs::path& support, const fs::path& folder) {
  CommandLine options{"-x", "none", "-Wl,--no-warn-rwx-segments,--undefined=_start"};
  if (!request.has_linker_script) options = options + CommandLine{"-T", support / "kernel.ld"};
  // The card's runtime moves a kernel, and mends only the pointers that have relocations. A link that is
  // wholly the user's stays as the vendor's toolchain would make it, with them or without.
  if (!request.has_linker_script || request.wants_start_code) options.emplace_back("-Wl,--emit-relocs");
  // The card's loader would mistake the attributes' program header for a segment.
  if (request.has_linker_script && request.wants_start_code)
    options = options + CommandLine{"-T", support / "no_attributes.ld"};
  CommandLine libraries{make_support_archive(request, support, folder), support / "libcm-umode.a", "-lgcc"};
  if (fs::exists(kLibc)) {
    libraries = libraries + CommandLine{"-L", kLibc / "lib/release/rv64imf/lp64f", "-lc", "-lm"};
  }
  return options + CommandLine{"-Wl,--start-group"} + libraries + CommandLine{"-Wl,--end-group"};
}

bool run_compiler(CommandLine command) {
  if (shows_colour(stderr)) command.insert(command.begin() + 1, "-fdiagnostics-color=always");
  const runtime::ProcessResult compiler = runtime::run_process(command, {.environment = {{"LANGUAGE", "C"}}});
  fmt::print("{}", compiler.output);
  fmt::print(stderr, "{}", compiler.errors);
  if (compiler.status != 0 && !fs::exists(kLibc)) {
    fmt::print(stderr, "etsim: for the C library's headers and functions, install {}\n", kLibcPackage);
  }
  // The linker only warns, and starts the kernel at whatever comes first.
  if (compiler.status == 0 && compiler.errors.find("cannot find entry symbol") != std::string::npos) {
    fmt::print(stderr, "etsim: the kernel has no entry; define _start, or leave out -nostartfiles\n");
    return false;
  }
  return compiler.status == 0;
}

ExitStatus link(const CompilerRequest& request, const fs::path& output, const fs::path& support) {
  const runtime::OutputFile file = user_output(output, {}, InputKind::elf);
  const runtime::TemporaryFolder folder;
  CommandLine command = compile_command(request, support) + link_options(request, support, folder.path());
  // Scripts for the vendor's toolchain take their address from this symbol.
  if (request.has_linker_script) {
    command.insert(command.begin() + 1, fmt::format("-Wl,--defsym=BASE_ADDRESS={:#x}", soc::kHeapBase));
  }
  if (request.has_linker_script && (request.wants_start_code || !request.names_entry))
    command.insert(command.begin() + 1, "-Wl,--entry=_start");
  std::ranges::replace(command, "-s"s, kStripDebug);  // relocations need the symbols
  // GCC names its other files after the output. The linker obeys its last -o, so that the kernel appears only
  // once it is whole and checked.
  const fs::path linked = folder.path() / "kernel.elf";
  if (!run_compiler(command + CommandLine{"-o", output, "-Xlinker", "-o", "-Xlinker", linked}))
    return kBadInput;
  const std::string image = runtime::read_file(linked, runtime::ElfFile::kMaxFileBytes);
  const runtime::ElfFile elf(output, std::as_bytes(std::span(image)));
  const runtime::LoaderVerdict& verdict = elf.loader_verdict();
  if (find_lacking_instructions(elf).empty() && (verdict.fault.empty() || verdict.moves_only_zeros)) {
    if (!verdict.fault.empty())
      fmt::print(stderr, "etsim: warning: only `etsim exec` can run it: {}\n", verdict.fault);
    file.write(image);
    return kFine;
  }

  if (fs::is_regular_file(output)) fs::remove(output);  // an earlier build must not pass for this one
  if (!verdict.moves_only_zeros) elf.require_loadable();
  // The user's options may have left out the source lines, so these come from a build that has them.
  std::erase(command, kStripDebug);
  run_tool(command + CommandLine{"-g", "-o", linked});
  const std::vector<std::string> errors = find_lacking_instructions(runtime::ElfFile::read(linked));
  for (const std::string& error : errors) fmt::print(stderr, "{}\n", error);
  throw std::invalid_argument(
      fmt::format("{} is not written: it would hold instructions that the card lacks", output.string()));
}

}  // namespace

ExitStatus cc_command(const std::vector<std::string>& arguments) {
  const CompilerRequest request(arguments);
  if (request.links && !request.output) {
    throw std::invalid_argument("usage: etsim cc SOURCE... -o KERNEL.elf [compiler options]");
  }
  const fs::path support = data_folder() / "cc";
  if (request.links && request.output) return link(request, *request.output, support);
  const CommandLine output = request.output ? CommandLine{"-o", *request.output} : CommandLine{};
  return run_compiler(compile_command(request, support) + output) ? kFine : kBadInput;
}

}  // namespace etsim::sim
