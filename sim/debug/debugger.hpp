// `--gdb`: waits for GDB before one launch, and lets it follow that.
#pragma once

#include "sim/instrument/instrument.hpp"
#include "sim/options/options.hpp"

namespace etsim::sim::debug {

// The chip must run on one thread. Throws std::invalid_argument if the port is taken.
std::unique_ptr<Instrument> make_debugger(const Options& options);

}  // namespace etsim::sim::debug
