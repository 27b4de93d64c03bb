#include "runtime/execute/whole_graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "runtime/reference/row_indices.hpp"
#include "runtime/reference/step.hpp"

namespace etsim::runtime {

std::vector<size_t> nodes_with_work(const Graph& graph) {
  std::vector<size_t> nodes;
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    if (!graph.has_no_work(graph.nodes[index])) nodes.push_back(index);
  }
  return nodes;
}

Workspace run_on_host(const Graph& graph, const TensorMemory& memory) {
  const std::vector<size_t> nodes = nodes_with_work(graph);
  Workspace workspace(graph, memory, nodes);
  for (const size_t& index : nodes) {
    check_row_indices(graph, graph.nodes[index], workspace.addresses());
    HostPath().run(graph, {&index, 1}, workspace.addresses());
  }
  return workspace;
}

FusedVulkanRun run_on_vulkan(const Graph& graph, const TensorMemory& memory, VulkanPath& vulkan) {
  const std::vector<size_t> nodes = nodes_with_work(graph);
  Workspace workspace(graph, memory, nodes);
  HostPath host;
  FusedVulkanRun run;
  vulkan.begin(graph);
  for (const VulkanDispatch& dispatch : vulkan.plan(nodes)) {
    for (const size_t index : dispatch.nodes)
      check_row_indices(graph, graph.nodes[index], workspace.addresses());
    const Step step(graph, dispatch.nodes, dispatch.written, std::array<ReferencePath*, 2>{&host, &vulkan},
                    workspace);
    ++run.dispatches;
    run.seconds += step.seconds(1);
    for (const Step::Output& output : step.outputs()) {
      const Comparison comparison =
          step.compare(output, output.by_path[0], output.by_path[1], step.own_tolerance());
      run.worst_error = std::max(run.worst_error, comparison.nmse);
      if (!comparison.mismatch) continue;
      run.failure =
          at_node(*output.node, fmt::format("in Vulkan's {}, {}; the reference is the host's SIMD",
                                            dispatch.shader, output.describe(graph, *comparison.mismatch)));
      return run;
    }
  }
  return run;
}

}  // namespace etsim::runtime
