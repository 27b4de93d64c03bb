// From a trace's JSON to its graph and fills.
#pragma once

#include "workloads/input/json_input.hpp"
#include "workloads/trace/trace.hpp"

namespace etsim::workloads {

// The graph has passed runtime::validate. Throws std::invalid_argument with the file, the place and the
// cause.
Trace read_trace(const JsonDocument& document, std::optional<uint32_t> max_layers = std::nullopt);

}  // namespace etsim::workloads
