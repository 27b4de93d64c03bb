// The chip takes one observer; this one passes everything on to several.
#pragma once

#include <memory>
#include <vector>

#include "soc/launch.hpp"
#include "soc/timing/observer.hpp"

namespace etsim::sim {

std::unique_ptr<soc::LaunchObserver> fan_out(std::vector<soc::LaunchObserver*> observers);

}  // namespace etsim::sim
