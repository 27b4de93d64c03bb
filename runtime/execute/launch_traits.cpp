#include "runtime/execute/launch_traits.hpp"

#include "kernels/host/rows.hpp"
#include "runtime/graph/operations.hpp"

namespace etsim::runtime {
namespace {

// Experts are alike, so what counts is which of the choices share one. The footprint says how warm they are.
void add_sharing_of_experts(Facts& facts, const kernels::Tensor& ids) {
  std::map<int64_t, uint64_t> numbers;
  for (kernels::host::RowIndex choice; choice.i2 < ids.ne[1]; ++choice.i2) {
    for (choice.i1 = 0; choice.i1 < ids.ne[0]; ++choice.i1)
      facts.add(numbers.try_emplace(kernels::host::listed_index(ids, choice), numbers.size()).first->second);
  }
}

}  // namespace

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
      if (type == Type::i32 && node.op == "MUL_MAT_ID") {
        add_sharing_of_experts(facts,
                               describe(graph.tensors[node.sources[i]],
                                        reinterpret_cast<uint64_t>(memory.bytes(node.sources[i]).data())));
      } else if (type == Type::i32 || type == Type::i64 || operation_of(node).mask == i) {
        facts.add(memory.bytes(node.sources[i]));
      }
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
