#include "runtime/vulkan/jobs.hpp"

#include <stdexcept>
#include <variant>

#include "kernels/vulkan/operations.hpp"
#include "runtime/vulkan/group.hpp"

namespace etsim::runtime::vulkan {
namespace {

namespace shaders = kernels::vulkan;
using shaders::Job;

struct Tensors {
  const Graph& graph;
  const AddressOf& address_of;

  kernels::Tensor operator[](TensorId id) const { return describe(graph, id, address_of); }

  // Absent if there is no such node or source.
  kernels::Tensor source(const Node* node, size_t i) const {
    return node != nullptr && i < node->sources.size() ? (*this)[node->sources[i]] : kernels::Tensor{};
  }

  shaders::Norm norm(const Group& group) const {
    if (group.norm == nullptr) return {};
    return {(*this)[group.norm_weights], parameter(*group.norm, "eps")};
  }
};

Job rope(const Tensors& tensors, const Group& group) {
  auto arguments =
      std::get<kernels::RopeArguments>(node_arguments(tensors.graph, *group.main, tensors.address_of));
  if (group.norm != nullptr) arguments.x = tensors.source(group.norm, 0);
  arguments.result = tensors[group.result];
  return shaders::rope(arguments, tensors.norm(group), tensors.source(group.set_rows, 1));
}

Job product(const Tensors& tensors, const Group& group, bool stores_norm) {
  return shaders::mul_mat({
      .weights = tensors.source(group.main, 0),
      .x = group.norm != nullptr ? tensors.source(group.norm, 0) : tensors.source(group.main, 1),
      .result = tensors[group.result],
      .norm = tensors.norm(group),
      .normalised = stores_norm ? tensors[group.norm_mul->result] : kernels::Tensor{},
      .up_weights = tensors.source(group.up, 0),
      .gelu = group.glu != nullptr && parameter(*group.glu, "activation") == kernels::kGeGlu,
      .residual = group.add != nullptr ? tensors[group.residual] : kernels::Tensor{},
  });
}

}  // namespace

Job job_of(const Graph& graph, const VulkanDispatch& dispatch, const AddressOf& host_address) {
  if (dispatch.nodes.size() == 1) {
    return std::visit([](const auto& arguments) { return shaders::job_for(arguments); },
                      node_arguments(graph, graph.nodes[dispatch.nodes.front()], host_address));
  }
  const std::optional<Group> group = find_group(graph, dispatch.nodes);
  if (!group) throw std::invalid_argument("no shader computes " + dispatch.shader + " of these nodes");
  const Tensors tensors{graph, host_address};
  if (group->main == nullptr) {
    return shaders::rms_norm(tensors.source(group->norm, 0), tensors.norm(*group), tensors[group->result]);
  }
  if (group->main->op == "ROPE") return rope(tensors, *group);
  return product(tensors, *group, dispatch.written.size() > 1);
}

}  // namespace etsim::runtime::vulkan
