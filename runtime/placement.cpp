#include "runtime/placement.hpp"

#include <algorithm>

namespace etsim::runtime {
namespace {

std::vector<TensorId> results_in_place(const Graph& graph, const KernelLaunch& launch) {
  std::vector<TensorId> results;
  for (const std::span<const size_t> step : launch.steps()) {
    const TensorId result = graph.nodes[step.back()].result;
    const auto is_overwritten = [&](TensorId input) { return graph.overlap(input, result); };
    if (std::ranges::any_of(inputs_of(graph, step), is_overwritten)) results.push_back(result);
  }
  return results;
}

}  // namespace

Placement::Placement(const Graph& graph, const TensorMemory& memory)
    : graph_(graph), memory_(memory), is_computed_(graph.tensors.size()) {
  for (TensorId id = 0; id < graph.tensors.size(); ++id) {
    const Tensor& tensor = graph.tensors[id];
    if (!tensor.view_of)
      owners_[id] = {tensor.name, {memory.address(id), memory.address(id) + tensor.bytes()}};
  }
  for (const TensorId input : graph.inputs()) mark_filled(input);
  for (const Node& node : graph.nodes) {
    is_computed_[node.result] = !is_view_op(node.op) && node.read_sources().size() == node.sources.size();
  }
}

void Placement::mark_filled(TensorId id) { owners_.at(graph_.storage(id).owner).has_contents = true; }

std::vector<PlacedTensor> Placement::during(const KernelLaunch& launch) const {
  std::map<TensorId, std::map<uint64_t, TensorId>> tenants;  // by owner, then by address
  const auto note = [&](TensorId id) {
    while (graph_.tensors[id].view_of && graph_.tensors[*graph_.tensors[id].view_of].view_of) {
      id = *graph_.tensors[id].view_of;
    }
    const Tensor& tensor = graph_.tensors[id];
    if (is_computed_[id] && tensor.view_of && tensor.bytes() < graph_.tensors[*tensor.view_of].bytes()) {
      tenants[*tensor.view_of].try_emplace(memory_.address(id), id);
    }
  };
  for (const size_t index : launch.nodes) {
    for (const TensorId source : graph_.nodes[index].read_sources()) note(source);
    note(graph_.nodes[index].result);
  }

  std::vector<PlacedTensor> placed;
  for (auto [owner, rest] : owners_) {
    for (const auto& [address, id] : tenants[owner]) {
      if (address < rest.range.begin) continue;
      if (address > rest.range.begin)
        placed.push_back({rest.name, {rest.range.begin, address}, rest.has_contents});
      rest.range.begin = address + graph_.tensors[id].bytes();
      placed.push_back({graph_.tensors[id].name, {address, rest.range.begin}, rest.has_contents});
    }
    if (rest.range.size() > 0) placed.push_back(rest);
  }
  for (const TensorId result : results_in_place(graph_, launch)) {
    for (PlacedTensor& tensor : placed) tensor.in_place |= tensor.range.contains(memory_.address(result));
  }
  return placed;
}

}  // namespace etsim::runtime
