// `etsim run` on a recording.
#pragma once

#include <filesystem>

#include "sim/options/options.hpp"

namespace etsim::sim {

// Throws std::invalid_argument for an option that only a trace heeds.
void check_replay_options(const Options& options);

ExitStatus replay(const Options& options, const std::filesystem::path& path);

}  // namespace etsim::sim
