// Seeded graphs of many nodes: the chains that the paths fuse, and near misses of them.
#pragma once

#include <map>
#include <string>

#include "tests/support/graph_builder.hpp"

namespace etsim::test {

// Results lie in fresh tensors, in place or in one shared arena, and any of them may be needed later.
void add_random_graph(GraphBuilder& builder);

// Names the first output that differs by more than a chain of F32 roundings can explain; else is empty.
std::string disagreement(const runtime::Graph& graph, const std::map<runtime::TensorId, Bytes>& expected,
                         const std::map<runtime::TensorId, Bytes>& actual);

}  // namespace etsim::test
