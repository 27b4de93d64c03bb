// The options of `etsim compare` and `etsim sweep`.
#pragma once

#include "sim/options/options.hpp"

namespace CLI {
class App;
}

namespace etsim::sim {

// The command runs while `app` parses, and leaves its outcome in `status`.
void add_comparing_commands(CLI::App& app, ExitStatus& status);

}  // namespace etsim::sim
