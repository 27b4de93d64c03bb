#include "runtime/plan.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "runtime/rules/rules.hpp"

namespace etsim::runtime {
namespace {

using kernels::Kernel;

// Up to this size, chunks of 64 elements give no hart of the chip a second one.
constexpr int64_t kMostElementsInChunks = int64_t{64} * 2048;

Kernel get_rows_kernel(const Tensor& result, const Optimisations& optimisations) {
  if (!optimisations.get_rows_split) return Kernel::get_rows_unsplit;
  return result.elements() > kMostElementsInChunks ? Kernel::get_rows_blocks : Kernel::get_rows;
}

Kernel kernel_of_one_node(const Graph& graph, const Node& node, const Optimisations& optimisations) {
  const std::string& op = node.op;
  if (op == "ADD" || op == "SUB" || op == "MUL") return Kernel::element_map;
  if (op == "RMS_NORM") return Kernel::rms_norm;
  if (op == "NORM") return Kernel::layer_norm;
  if (op == "ROPE") return Kernel::rope;
  if (op == "SOFT_MAX") return Kernel::soft_max;
  if (op == "FLASH_ATTN_EXT") return Kernel::flash_attention;
  if (op == "UNARY") return Kernel::unary;
  if (op == "GLU") {
    return std::get<GluParameters>(node.parameters).activation == Activation::gelu ? Kernel::geglu
                                                                                   : Kernel::glu;
  }
  if (op == "CONCAT") return optimisations.concat_split ? Kernel::concat : Kernel::concat_unsplit;
  if (op == "GET_ROWS") return get_rows_kernel(graph.tensors[node.result], optimisations);
  if (op == "SET_ROWS") return Kernel::set_rows;
  if (op == "CONT" || op == "CPY") return Kernel::copy;
  if (op != "MUL_MAT") throw std::invalid_argument(fmt::format("there is no kernel for {}", op));
  switch (graph.tensors[node.sources[0]].type) {
    case Type::q8_0: return Kernel::mul_mat_q8_0;
    case Type::f16: return Kernel::mul_mat_f16;
    default: return Kernel::mul_mat_f32;
  }
}

PlannedLaunch generic_launch(const Graph& graph, size_t node, const Optimisations& optimisations) {
  return {kernel_of_one_node(graph, graph.nodes[node], optimisations),
          {node},
          {node},
          [&graph, node](const AddressOf& address_of) {
            return std::visit([](const auto& arguments) { return argument_bytes(arguments); },
                              node_arguments(graph, graph.nodes[node], address_of));
          }};
}

using Rule = bool (*)(const Planning&, PlannedLaunch&);
const std::initializer_list<Rule> kRules = {};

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
