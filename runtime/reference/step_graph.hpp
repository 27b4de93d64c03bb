// One step of a launch's work as a graph that the host's kernels can run.
#pragma once

#include "runtime/graph/graph.hpp"
#include "runtime/launch/work.hpp"

namespace etsim::runtime {

struct StepGraph {
  Graph graph;                      // its tensors end with one for each operand, in order
  std::vector<uint64_t> addresses;  // of the tensors before those, which own the bytes

  size_t operand_of(TensorId id) const { return id - addresses.size(); }
};

// Nothing if the step has no node, or a type, operation or variant that etsim lacks.
std::optional<StepGraph> graph_of(const WorkStep& step);

}  // namespace etsim::runtime
