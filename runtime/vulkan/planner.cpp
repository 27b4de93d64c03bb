#include "runtime/vulkan/planner.hpp"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <optional>
#include <utility>

#include "runtime/graph/fusion.hpp"
#include "runtime/vulkan/group.hpp"

namespace etsim::runtime::vulkan {
namespace {

bool is_switched_on(const Group& group, const VulkanOptions& options) {
  const bool takes_norm = group.main == nullptr      ? options.norm_mul_fusion
                          : group.main->op == "ROPE" ? options.norm_rope_fusion
                                                     : options.norm_product_fusion;
  return (group.norm == nullptr || takes_norm) && (group.set_rows == nullptr || options.rope_cache_fusion) &&
         (group.add == nullptr || options.residual_fusion) &&
         (group.glu == nullptr || options.gate_up_fusion);
}

// A product can store the norm that it takes in, for the other products that want it.
bool can_store_too(const Graph& graph, const Group& group, const Node& node) {
  const auto overlaps = [&](TensorId id) { return graph.overlap(id, node.result); };
  return &node == group.norm_mul && group.main->op == "MUL_MAT" && !overlaps(group.result) &&
         std::ranges::none_of(group.inputs, overlaps);
}

std::optional<VulkanDispatch> dispatch_of(const Readers& readers, std::span<const size_t> nodes,
                                          const VulkanOptions& options) {
  const Graph& graph = readers.graph();
  const std::optional<Group> group = find_group(graph, nodes);
  if (!group || !is_switched_on(*group, options)) return std::nullopt;
  VulkanDispatch dispatch{{}, {nodes.begin(), nodes.end()}, {}};
  for (const size_t index : nodes) {
    const Node& node = graph.nodes[index];
    dispatch.shader += (index == nodes.front() ? "" : "+") + boost::to_lower_copy(node.op);
    if (index != nodes.back()) {
      if (!refuse_to_skip(readers, index, nodes.back())) continue;
      if (!can_store_too(graph, *group, node)) return std::nullopt;
    }
    dispatch.written.push_back(index);
  }
  return dispatch;
}

}  // namespace

std::vector<VulkanDispatch> plan(const Readers& readers, std::span<const size_t> nodes,
                                 const VulkanOptions& options) {
  std::vector<VulkanDispatch> dispatches;
  while (!nodes.empty()) {
    for (size_t count = std::min(kMostNodesInGroup, nodes.size());; --count) {  // one node is always a group
      std::optional<VulkanDispatch> dispatch = dispatch_of(readers, nodes.first(count), options);
      if (!dispatch) continue;
      dispatches.push_back(std::move(*dispatch));
      nodes = nodes.subspan(count);
      break;
    }
  }
  return dispatches;
}

}  // namespace etsim::runtime::vulkan
