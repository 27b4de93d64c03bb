// The regimes in which the timing model is known to be off, as a launch's counters show them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/launch/launcher.hpp"

namespace etsim::sim {

struct KnownError {
  std::string regime;
  std::string kernel;
  uint64_t launches = 0;
  std::string message;
};

// One for each regime and kernel.
std::vector<KnownError> known_errors(std::span<const runtime::LaunchRecord> launches,
                                     const soc::Config& config);

}  // namespace etsim::sim
