// The instruments that explain where cycles go.
#pragma once

#include "sim/instrument/instrument.hpp"
#include "sim/options/options.hpp"

namespace etsim::sim {

// Those that `options.profile` asks for.
InstrumentList make_profile_instruments(const SimulationOptions& options, const soc::Config& config);

}  // namespace etsim::sim
