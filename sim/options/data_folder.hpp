// Where the traces and probes that ship with the program are.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace etsim::sim {

std::filesystem::path this_program();

// PREFIX/share/etsim for a program in PREFIX/bin. Throws std::runtime_error if it is missing.
std::filesystem::path data_folder();

// By name.
std::map<std::string, std::filesystem::path> shipped_traces();

// A file as given, or the shipped trace of that name. Throws std::invalid_argument with the names there are.
std::filesystem::path find_trace(const std::filesystem::path& given);

// Unless given: $ETSIM_CACHE, or else etsim in the user's cache folder. Nothing without a home.
std::optional<std::filesystem::path> cache_folder(const std::optional<std::string>& given);

}  // namespace etsim::sim
