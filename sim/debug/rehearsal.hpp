// The checker judges an access long after it, so a debugger can stop there only in a repeat. Copies of the
// process run the launch beforehand, and cycles are the same in each.
#pragma once

#include "runtime/launch/launch_watcher.hpp"
#include "sim/debug/run_control.hpp"

namespace etsim::sim::debug {

std::vector<PlannedStop> plan_stops(const runtime::WatchedLaunch& launch);

}  // namespace etsim::sim::debug
