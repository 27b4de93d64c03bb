// What a user's shell command reads from outside the folder that it runs in, as far as its words tell.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace etsim::sim {

// With variables expanded and links resolved. Files that it only redirects its output to are left out.
std::vector<std::filesystem::path> absolute_paths_in(const std::string& command);

}  // namespace etsim::sim
