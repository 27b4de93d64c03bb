// The stand-in's options, which come from the environment. docs/llama-cpp.md lists them.
#pragma once

#include "sim/options.hpp"

namespace etsim::sim::stand_in {

// Throws std::invalid_argument with the variable's name. An empty variable counts as unset.
SimulationOptions read_settings();

}  // namespace etsim::sim::stand_in
