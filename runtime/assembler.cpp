#include "runtime/assembler.hpp"

#include <fmt/core.h>

#include <span>
#include <stdexcept>

#include "runtime/os/files.hpp"
#include "runtime/os/process.hpp"
#include "soc/memory_map.hpp"

namespace etsim::runtime {

std::vector<std::string> compiler_command() {
  return {"riscv64-unknown-elf-gcc", "-march=rv64imfc", "-mabi=lp64f", "-mcmodel=medany", "-nostdlib"};
}

ElfFile assemble(const std::filesystem::path& source, const std::vector<std::string>& options) {
  const TemporaryFolder folder;
  const std::filesystem::path output = folder.path() / "kernel.elf";
  std::vector<std::string> command = compiler_command();
  command.push_back(fmt::format("-Wl,-Ttext={:#x}", soc::kHeapBase));
  command.insert(command.end(), options.begin(), options.end());
  command.insert(command.end(), {std::filesystem::absolute(source), "-o", output});

  const ProcessResult compiler = run_process(command);
  if (compiler.status != 0) {
    throw std::runtime_error(fmt::format("{} does not assemble:\n{}", source.string(), compiler.errors));
  }
  const std::string image = read_file(output, ElfFile::kMaxFileBytes);
  return {source.string(), std::as_bytes(std::span(image))};
}

}  // namespace etsim::runtime
