// The stand-in's options, which come from the environment. docs/llama-cpp.md lists them.
#pragma once

#include <filesystem>

#include "sim/options/options.hpp"

namespace etsim::sim::stand_in {

struct Settings : SimulationOptions {
  int exit_code = kFinding;  // that replaces a 0 after a finding
  // Where `etsim compare` collects a result from each of the programs that one command runs.
  std::optional<std::filesystem::path> results_folder;
};

// Throws std::invalid_argument with the variable's name. An empty variable counts as unset.
Settings read_settings();

}  // namespace etsim::sim::stand_in
