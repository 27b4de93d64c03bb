// Where the traces and probes that ship with the program are.
#pragma once

#include <filesystem>

namespace etsim::sim {

// PREFIX/share/etsim for a program in PREFIX/bin. Throws std::runtime_error if it is missing.
std::filesystem::path data_folder();

}  // namespace etsim::sim
