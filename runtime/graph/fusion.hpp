// The conditions under which a kernel may stand in for several nodes, or for the generic one.
// Each function returns the first condition that does not hold, or nothing. Nodes are given by index.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "runtime/graph/graph.hpp"
#include "runtime/graph/readers.hpp"

namespace etsim::runtime {

using Refusal = std::optional<std::string>;

Refusal refuse_overlap(const Graph& graph, TensorId id, const std::vector<TensorId>& others);

// Whether a launch that ends with `last_fused` may leave the result of `producer` unwritten.
Refusal refuse_to_skip(const Readers& readers, size_t producer, size_t last_fused);

Refusal refuse_norm_mul(const Readers& readers, size_t norm, size_t mul);
Refusal refuse_rope_set_rows(const Readers& readers, size_t rope, size_t set_rows);

// These two add to the conditions of refuse_norm_mul.
Refusal refuse_add_norm_mul(const Graph& graph, size_t add, size_t norm, size_t mul);
Refusal refuse_norm_rope(const Readers& readers, size_t norm, size_t mul, size_t rope);

// This adds to the conditions of refuse_norm_rope.
Refusal refuse_norm_rope_set_rows(const Readers& readers, size_t norm, size_t mul, size_t rope,
                                  size_t set_rows);

Refusal refuse_two_harts(const Graph& graph, size_t norm, size_t mul);

// The operand of `mul` that is not the norm's result.
TensorId norm_weights(const Graph& graph, size_t norm, size_t mul);

}  // namespace etsim::runtime
