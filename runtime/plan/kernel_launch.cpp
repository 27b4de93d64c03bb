#include "runtime/plan/kernel_launch.hpp"

#include <algorithm>
#include <iterator>

namespace etsim::runtime {

std::vector<std::span<const size_t>> KernelLaunch::steps() const {
  std::vector<std::span<const size_t>> parts;
  auto first = nodes.begin();
  for (const size_t last : written) {
    const auto end = std::find(first, nodes.end(), last) + 1;
    parts.emplace_back(first, end);
    first = end;
  }
  return parts;
}

std::vector<TensorId> inputs_of(const Graph& graph, std::span<const size_t> nodes) {
  std::multimap<std::pair<TensorId, uint64_t>, TensorId> computed;  // by owner and offset
  const auto start_of = [&](TensorId id) {
    return std::pair(graph.storage(id).owner, graph.storage(id).begin);
  };
  const auto is_computed = [&](TensorId id) {
    const auto [first, end] = computed.equal_range(start_of(id));
    return std::any_of(first, end,
                       [&](const auto& result) { return graph.same_elements(result.second, id); });
  };
  std::vector<TensorId> inputs;
  for (const size_t index : nodes) {
    const Node& node = graph.nodes[index];
    std::ranges::remove_copy_if(node.read_sources(), std::back_inserter(inputs), is_computed);
    if (!is_computed(node.result)) computed.emplace(start_of(node.result), node.result);
  }
  return inputs;
}

}  // namespace etsim::runtime
