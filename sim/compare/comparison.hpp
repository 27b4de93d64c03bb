// A whole comparison, as the JSON that every other form of it is drawn from.
#pragma once

#include <boost/json/object.hpp>

#include "sim/compare/sides.hpp"
#include "sim/options/options.hpp"

namespace etsim::sim {

struct Comparison {
  boost::json::object fields;
  ExitStatus status = kFine;
};

// Throws std::invalid_argument if more than the kernels differs and the options do not allow that.
Comparison compare(const Sides& sides, const Options& options);

}  // namespace etsim::sim
