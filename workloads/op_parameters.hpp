// Each operation's parameters, as a trace writes them.
#pragma once

#include <string_view>
#include <vector>

#include "runtime/graph.hpp"
#include "workloads/json_input.hpp"

namespace etsim::workloads {

// Refuses the node's keys that are neither the operation's parameters nor among `other_keys`.
runtime::OpParameters read_parameters(const JsonField& node, std::string_view op,
                                      const runtime::Tensor& result,
                                      std::vector<std::string_view> other_keys);

}  // namespace etsim::workloads
