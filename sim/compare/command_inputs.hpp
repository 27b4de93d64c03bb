// What decides the outcome of a user's shell command, beside the revision that it runs in.
#pragma once

#include <string>
#include <vector>

namespace etsim::sim {

// For a cache key: the command, the variables that it names, and the hashes of the files that it names by
// absolute path. Files that it only redirects its output to are left out.
std::vector<std::string> command_facts(const std::string& command);

// For a cache key: the compilers' versions, and the variables that steer compilers, CMake and llama.cpp.
std::vector<std::string> toolchain_facts();

}  // namespace etsim::sim
