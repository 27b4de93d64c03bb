#include "runtime/launch_traits.hpp"

namespace etsim::runtime {
namespace {

// Roughly the instructions that the node takes.
double estimate_work(const Graph& graph, const Node& node) {
  constexpr double kPerElement = 4;
  constexpr double kPerDotProduct = 100;
  constexpr double kPerQuantisedWeight = 0.7;
  constexpr double kPerDenseWeight = 1.5;
  const Tensor& first = graph.tensors[node.sources[0]];
  const auto elements =
      static_cast<double>((node.op == "SET_ROWS" ? first : graph.tensors[node.result]).elements());
  if (node.op == "FLASH_ATTN_EXT") {
    return elements * 2 * kPerDenseWeight * static_cast<double>(graph.tensors[node.sources[1]].ne[1]);
  }
  if (node.op != "MUL_MAT") return elements * kPerElement;
  const double per_weight = first.type == Type::q8_0 ? kPerQuantisedWeight : kPerDenseWeight;
  return elements * (kPerDotProduct + per_weight * static_cast<double>(first.ne[0]));
}

}  // namespace

double estimate_work(const Graph& graph, const KernelLaunch& launch) {
  double work = 150'000;  // starting all harts
  for (const size_t index : launch.nodes) work += estimate_work(graph, graph.nodes[index]);
  return work;
}

LaunchSignature signature_of(const Graph& graph, const KernelLaunch& launch) {
  LaunchSignature signature{launch.file->name, {}};
  std::vector<uint64_t>& layout = signature.layout;
  const auto append = [&](TensorId id) {
    const Tensor& tensor = graph.tensors[id];
    layout.push_back(static_cast<uint64_t>(tensor.type));
    layout.insert(layout.end(), tensor.ne.begin(), tensor.ne.end());
    layout.insert(layout.end(), tensor.nb.begin(), tensor.nb.end());
    layout.push_back(graph.storage(id).begin % soc::kLineBytes);
  };
  for (const size_t index : launch.nodes) {
    const Node& node = graph.nodes[index];
    for (const TensorId source : node.read_sources()) append(source);
    append(node.result);
    if (const auto* rope = std::get_if<RopeParameters>(&node.parameters)) {
      layout.push_back(rope->n_dims);
      layout.push_back(static_cast<uint64_t>(rope->mode));
    }
    if (const auto* glu = std::get_if<GluParameters>(&node.parameters)) {
      layout.push_back(static_cast<uint64_t>(glu->activation));
    }
    if (const auto* concat = std::get_if<ConcatParameters>(&node.parameters))
      layout.push_back(concat->dimension);
    if (const auto* unary = std::get_if<UnaryParameters>(&node.parameters)) {
      layout.push_back(static_cast<uint64_t>(unary->activation));
    }
  }
  return signature;
}

}  // namespace etsim::runtime
