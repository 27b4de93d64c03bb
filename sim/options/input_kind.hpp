// Tells the files that users give to etsim, so that a slip on the command line writes no output over one.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace etsim::sim {

enum class InputKind : uint8_t { none, trace, configuration, gguf, elf };

// By its contents. A configuration that etsim wrote is an output like any other.
InputKind input_kind(const std::filesystem::path& file);

// "a trace"
std::string_view name_of(InputKind kind);

}  // namespace etsim::sim
