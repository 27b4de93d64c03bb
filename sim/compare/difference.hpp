// The exact differences between two results, as an entry of a comparison's `traces`.
#pragma once

#include <boost/json/object.hpp>
#include <cstdint>

#include "sim/options/options.hpp"
#include "sim/result/result.hpp"

namespace etsim::sim {

// `base`, `head`, `change` and, unless the base is 0, `percent`.
boost::json::object change_json(int64_t base, int64_t head);

boost::json::object difference(const Result& base, const Result& head, const Options& options);

}  // namespace etsim::sim
