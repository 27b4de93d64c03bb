// How close each operation must come to its reference. docs/references.md gives the reasons.
#pragma once

#include "runtime/graph/operations.hpp"
#include "runtime/reference/comparison.hpp"

namespace etsim::runtime {

inline constexpr Tolerance kExact{.kind = Tolerance::Kind::bits, .element_limit = 0};

// The NMSE of a result whose every element is off by one F16 ULP.
inline constexpr double kHalfNmse = 0x1p-20;

// For our own kernels, on any of the three paths. It reads the node's sources, so ask before it has run.
Tolerance own_tolerance(const Graph& graph, const Node& node, const AddressOf& host_address);

// For users' kernels: what ggml's test-backend-ops asks of a back end, and a bound on each element.
Tolerance ggml_tolerance(const Graph& graph, const Node& node);

// For a result that both have a part in.
Tolerance looser(const Tolerance& a, const Tolerance& b);

}  // namespace etsim::runtime
