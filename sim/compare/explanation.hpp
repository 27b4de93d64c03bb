// Why the cycles moved: the limiters and the source lines of the critical paths.
#pragma once

#include <boost/json/array.hpp>

#include "sim/result/result.hpp"

namespace etsim::sim {

// In both, what moved furthest in the direction of the whole comes first.
boost::json::array moved_limiters(const Cost& base, const Cost& head);
boost::json::array moved_lines(const Result& base, const Result& head);

}  // namespace etsim::sim
