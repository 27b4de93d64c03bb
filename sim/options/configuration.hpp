// The chip's configuration as users give it and as results store it.
#pragma once

#include <boost/json/object.hpp>
#include <string>

#include "sim/options/options.hpp"
#include "soc/config.hpp"

namespace etsim::sim {

// The defaults, then the file, then each KEY=VALUE. Throws std::invalid_argument with the cause.
soc::Config configure(const Options& options);

// Every key with its value.
boost::json::object to_json(soc::Config config);

// A line for a report with the keys that are off their defaults; empty if none is.
std::string describe_changes(soc::Config config);

// Every key with its value, range, provenance and meaning.
std::string describe(soc::Config config);

inline double seconds_of(uint64_t cycles, const soc::Config& config) {
  return static_cast<double>(cycles) / (config.clock.minion_mhz * 1e6);
}

}  // namespace etsim::sim
