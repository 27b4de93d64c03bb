// What made a result, exactly enough to tell whether another can be compared with it.
#pragma once

#include <boost/json/object.hpp>
#include <string_view>

#include "soc/config.hpp"

namespace etsim::sim {

// The `provenance` of a result. docs/compare.md lists its fields.
boost::json::object provenance(const soc::Config& config);

// `commit`, `uncommitted_tree` and `stack`. An empty id becomes null; `stack` has lines of "COMMIT SUBJECT".
boost::json::object revision_json(std::string_view commit, std::string_view uncommitted_tree,
                                  std::string_view stack);

}  // namespace etsim::sim
