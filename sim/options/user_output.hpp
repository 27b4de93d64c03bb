// An output that the user has named. A slip on the command line must write none over an input.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "runtime/os/output_file.hpp"

namespace etsim::sim {

// A configuration that etsim wrote is an output like any other.
enum class InputKind : uint8_t { none, trace, configuration, gguf, elf, recording };

// Also refuses a file whose contents show it to be an input of another kind than it will hold.
runtime::OutputFile user_output(const std::filesystem::path& path,
                                const std::vector<std::filesystem::path>& in_use,
                                InputKind holds = InputKind::none);

}  // namespace etsim::sim
