// The parts of a trace's entries that do not refer to other entries.
#pragma once

#include <string_view>
#include <vector>

#include "runtime/graph.hpp"
#include "workloads/fill.hpp"
#include "workloads/json_input.hpp"

namespace etsim::workloads {

// Applies the entry's "type", "shape" and "strides" to `tensor`, which comes with their defaults.
void read_layout(const JsonField& entry, runtime::Tensor& tensor);

Fill read_fill(const JsonField& field, const runtime::Tensor& tensor);

// Refuses the node's keys that are neither the operation's parameters nor among `other_keys`.
runtime::OpParameters read_parameters(const JsonField& node, std::string_view op,
                                      const runtime::Tensor& result,
                                      std::vector<std::string_view> other_keys);

}  // namespace etsim::workloads
