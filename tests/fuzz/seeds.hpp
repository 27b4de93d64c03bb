// The fuzzers' first inputs, made from the project's own files.
#pragma once

#include <map>
#include <string>

namespace etsim::fuzz {

using Seeds = std::map<std::string, std::string>;  // contents, by name

// Each is valid, so its target accepts it.
Seeds elf_seeds();
Seeds trace_seeds();
Seeds recording_seeds();

Seeds execution_seeds();
Seeds gdb_seeds();

}  // namespace etsim::fuzz
