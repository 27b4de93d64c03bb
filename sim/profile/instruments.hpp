// The instruments that explain where cycles go.
#pragma once

#include "sim/instrument/instrument.hpp"
#include "sim/options/options.hpp"

namespace etsim::sim {

// Null if the options ask for none of its outputs.
std::unique_ptr<Instrument> make_profiler(const Options& options, const std::filesystem::path& input,
                                          const soc::Config& config);

}  // namespace etsim::sim
