// The exact differences between two results, as an entry of a comparison's `traces`.
#pragma once

#include <boost/json/object.hpp>

#include "sim/compare/figure.hpp"
#include "sim/options/options.hpp"
#include "sim/result/result.hpp"

namespace etsim::sim {

boost::json::object difference(const Result& base, const Result& head, const Options& options);

}  // namespace etsim::sim
