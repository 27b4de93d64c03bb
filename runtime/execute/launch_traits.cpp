#include "runtime/execute/launch_traits.hpp"

#include "runtime/graph/operations.hpp"

namespace etsim::runtime {

double estimate_work(const Graph& graph, const KernelLaunch& launch) {
  double work = 150'000;  // starting all harts
  for (const size_t index : launch.nodes) work += estimate_work(graph, graph.nodes[index]);
  return work;
}

Digest signature_of(const Graph& graph, const TensorMemory& memory, std::span<const size_t> nodes) {
  Facts facts;
  const auto add = [&](TensorId id) {
    const Tensor& tensor = graph.tensors[id];
    facts.add(static_cast<uint64_t>(tensor.type), std::as_bytes(std::span(tensor.ne)),
              std::as_bytes(std::span(tensor.nb)), graph.storage(id).begin % soc::kLineBytes);
  };
  for (const size_t index : nodes) {
    const Node& node = graph.nodes[index];
    facts.add(node.op);
    for (size_t i = 0; i < node.read_sources().size(); ++i) {
      add(node.sources[i]);
      const Type type = graph.tensors[node.sources[i]].type;
      if (type == Type::i32 || type == Type::i64 || operation_of(node).mask == i)
        facts.add(memory.bytes(node.sources[i]));
    }
    add(node.result);
    for (const Parameter& parameter : operation_of(node).parameters) {
      if (parameter.kind != Parameter::Kind::real) facts.add(node.parameters[parameter.word]);
    }
  }
  return facts.digest();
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
