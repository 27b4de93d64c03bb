#include "runtime/plan/plan.hpp"

#include "runtime/graph/operations.hpp"
#include "runtime/plan/rules.hpp"

namespace etsim::runtime {
namespace {

PlannedLaunch generic_launch(const Graph& graph, size_t node, const Optimisations& optimisations) {
  return {operation_of(graph.nodes[node]).generic_kernel({graph, graph.nodes[node]}, optimisations),
          {node},
          {node},
          [&graph, node](const AddressOf& address_of) {
            return std::visit([](const auto& arguments) { return argument_bytes(arguments); },
                              node_arguments(graph, graph.nodes[node], address_of));
          }};
}

using Rule = bool (*)(const Planning&, PlannedLaunch&);
const std::initializer_list<Rule> kRules = {fuse_attention, take_dense_product, plan_q8_stream,
                                            tune_small_operation};

}  // namespace

PlannedLaunch launch_alone(const Graph& graph, size_t node) { return generic_launch(graph, node, {}); }

std::vector<PlannedLaunch> plan(const Graph& graph, const Optimisations& optimisations) {
  const Readers readers(graph);
  const Planning planning{graph, readers, optimisations};
  std::vector<PlannedLaunch> launches;
  size_t first = planning.next_with_work(0);
  while (first < graph.nodes.size()) {
    PlannedLaunch& launch = launches.emplace_back(generic_launch(graph, first, optimisations));
    fuse_chain(planning, launch);
    for (const Rule rule : kRules) {
      if (rule(planning, launch)) break;
    }
    first = planning.next_with_work(launch.nodes.back() + 1);
  }
  return launches;
}

}  // namespace etsim::runtime
