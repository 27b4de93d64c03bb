// The parts of a trace's entries that do not refer to other entries.
#pragma once

#include "runtime/graph/graph.hpp"
#include "workloads/trace/fill.hpp"
#include "workloads/input/json_input.hpp"

namespace etsim::workloads {

// Applies the entry's "type", "shape" and "strides" to `tensor`, which comes with their defaults.
void read_layout(const JsonField& entry, runtime::Tensor& tensor);

Fill read_fill(const JsonField& field, const runtime::Tensor& tensor);

}  // namespace etsim::workloads
