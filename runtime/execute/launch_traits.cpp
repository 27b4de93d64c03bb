#include "runtime/execute/launch_traits.hpp"

#include "runtime/graph/operations.hpp"

namespace etsim::runtime {

double estimate_work(const Graph& graph, const KernelLaunch& launch) {
  double work = 150'000;  // starting all harts
  for (const size_t index : launch.nodes) work += estimate_work(graph, graph.nodes[index]);
  return work;
}

LaunchSignature signature_of(const Graph& graph, const TensorMemory& memory, const KernelLaunch& launch) {
  LaunchSignature signature{launch.file->name, {}, {}};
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
    for (size_t i = 0; i < node.read_sources().size(); ++i) {
      append(node.sources[i]);
      const Type type = graph.tensors[node.sources[i]].type;
      if (type != Type::i32 && type != Type::i64 && operation_of(node).mask != i) continue;
      const std::span<const std::byte> bytes = memory.bytes(node.sources[i]);
      signature.steering.push_back(
          std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()}));
    }
    append(node.result);
    for (const Parameter& parameter : operation_of(node).parameters) {
      if (parameter.kind != Parameter::Kind::real) layout.push_back(node.parameters[parameter.word]);
    }
  }
  return signature;
}

Work work_of(const Graph& graph, const TensorMemory& memory, const KernelLaunch& launch) {
  Work work;
  for (const std::span<const size_t> nodes : launch.steps()) {
    WorkStep& step = work.emplace_back();
    std::map<TensorId, size_t> places;
    const auto place_of = [&](TensorId id) {
      const Tensor& tensor = graph.tensors[id];
      const kernels::Format& format = kernels::format_of(tensor.type);
      if (places.emplace(id, step.size()).second) {
        step.push_back({tensor.name, format.name, static_cast<uint32_t>(format.bytes),
                        static_cast<uint32_t>(format.elements), tensor.ne, tensor.nb, memory.address(id)});
      }
      return places.at(id);
    };
    for (const size_t index : nodes) {
      const Node& node = graph.nodes[index];
      std::vector<size_t> sources;
      for (const TensorId source : node.read_sources()) sources.push_back(place_of(source));
      Operand& computed = step[place_of(node.result)];
      computed.name = node.name;
      computed.role = index == nodes.back() ? Operand::Role::result : Operand::Role::fused;
      computed.op = node.op;
      computed.parameters = node.parameters;
      computed.sources = std::move(sources);
    }
  }
  return work;
}

}  // namespace etsim::runtime
