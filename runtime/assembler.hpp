// Builds a bare kernel, one that has its own `_start`, with Debian's RISC-V GCC.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "runtime/elf_file.hpp"

namespace etsim::runtime {

// The compiler, and the options that every kernel needs.
std::vector<std::string> compiler_command();

// The code is linked at soc::kHeapBase. Throws std::runtime_error with the compiler's messages.
ElfFile assemble(const std::filesystem::path& source, const std::vector<std::string>& options = {});

}  // namespace etsim::runtime
