// Each operation's parameters, as a trace writes them.
#pragma once

#include <string_view>
#include <vector>

#include "runtime/graph/graph.hpp"
#include "workloads/input/json_input.hpp"

namespace etsim::workloads {

// The result's shape when the trace gives none: the product's for MUL_MAT, else the first source's.
runtime::Shape implied_shape(const runtime::Graph& graph, const runtime::Node& node);

// Refuses the node's keys that are neither the operation's parameters nor among `other_keys`.
runtime::OpParameters read_parameters(const JsonField& node, std::string_view op,
                                      const runtime::Tensor& result,
                                      std::vector<std::string_view> other_keys);

}  // namespace etsim::workloads
