// Reading a user's file, with errors that name it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace etsim::runtime {

// Throws std::invalid_argument if the file cannot be read or is longer than `max_bytes`.
std::string read_file(const std::filesystem::path& path, uint64_t max_bytes);

}  // namespace etsim::runtime
