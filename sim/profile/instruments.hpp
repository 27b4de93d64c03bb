// The instruments that explain where cycles go.
#pragma once

#include "runtime/launch/launch_record.hpp"
#include "sim/instrument/instrument.hpp"
#include "sim/options/options.hpp"

namespace etsim::sim {

using Records = std::function<std::span<const runtime::LaunchRecord>()>;  // of the launches so far

// Null if the options ask for none of its outputs.
std::unique_ptr<Instrument> make_profiler(const Options& options, const std::filesystem::path& input,
                                          const soc::Config& config, Records records);

}  // namespace etsim::sim
