// The conditions under which a kernel may stand in for several nodes, or for the generic one.
// Each function returns the first condition that does not hold, or nothing. Nodes are given by index.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "runtime/graph.hpp"

namespace etsim::runtime {

using Refusal = std::optional<std::string>;

Refusal refuse_norm_mul(const Graph& graph, size_t norm, size_t mul);
Refusal refuse_add_norm_mul(const Graph& graph, size_t add, size_t norm, size_t mul);  // once the above holds
Refusal refuse_rope_set_rows(const Graph& graph, size_t rope, size_t set_rows);
Refusal refuse_two_harts(const Graph& graph, size_t norm, size_t mul);

// The operand of `mul` that is not the norm's result.
TensorId norm_weights(const Graph& graph, size_t norm, size_t mul);

}  // namespace etsim::runtime
