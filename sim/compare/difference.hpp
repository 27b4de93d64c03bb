// The exact differences between two results, as an entry of a comparison's `traces`.
#pragma once

#include <boost/json/object.hpp>
#include <cstdint>

#include "sim/result/measurement.hpp"
#include "sim/options/batch_options.hpp"

namespace etsim::sim {

// `base`, `head`, `change` and, unless the base is 0, `percent`.
boost::json::object change_json(int64_t base, int64_t head);

boost::json::object difference(const Measurement& base, const Measurement& head,
                               const CompareOptions& options);

}  // namespace etsim::sim
