#include "runtime/execute/placement.hpp"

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
  std::map<uint64_t, TensorId> by_address;
  for (TensorId id = 0; id < graph.tensors.size(); ++id) {
    if (!graph.tensors[id].view_of && graph.tensors[id].bytes() > 0) by_address[memory.address(id)] = id;
  }
  for (const auto& [address, id] : by_address) {
    places_[id] = owners_.size();
    owners_.push_back({graph.tensors[id].name, {address, address + graph.tensors[id].bytes()}});
  }
  for (const TensorId input : graph.inputs()) mark_filled(input);
  for (const Node& node : graph.nodes) {
    is_computed_[node.result] = !is_view_op(node.op) && node.read_sources().size() == node.sources.size();
  }
}

void Placement::mark_filled(TensorId id) {
  const auto place = places_.find(graph_.storage(id).owner);
  if (place != places_.end()) owners_[place->second].has_contents = true;
}

std::vector<PlacedTensor> Placement::operands_of(const KernelLaunch& launch) const {
  std::map<size_t, std::map<uint64_t, TensorId>> tenants;  // by the owner's place, then by address
  const auto note = [&](TensorId id) {
    const auto place = places_.find(graph_.storage(id).owner);
    if (place == places_.end()) return;
    std::map<uint64_t, TensorId>& of_owner = tenants[place->second];
    while (graph_.tensors[id].view_of && graph_.tensors[*graph_.tensors[id].view_of].view_of) {
      id = *graph_.tensors[id].view_of;
    }
    const Tensor& tensor = graph_.tensors[id];
    if (is_computed_[id] && tensor.view_of && tensor.bytes() < graph_.tensors[*tensor.view_of].bytes()) {
      of_owner.try_emplace(memory_.address(id), id);
    }
  };
  for (const size_t index : launch.nodes) {
    for (const TensorId source : graph_.nodes[index].read_sources()) note(source);
    note(graph_.nodes[index].result);
  }

  std::vector<PlacedTensor> placed;
  for (const auto& [place, of_owner] : tenants) {
    PlacedTensor rest = owners_[place];
    for (const auto& [address, id] : of_owner) {
      if (address < rest.range.begin) continue;
      if (address > rest.range.begin)
        placed.push_back({rest.name, {rest.range.begin, address}, rest.has_contents});
      rest.range.begin = address + graph_.tensors[id].bytes();
      placed.push_back({graph_.tensors[id].name, {address, rest.range.begin}, rest.has_contents});
    }
    if (rest.range.size() > 0) placed.push_back(rest);
  }
  for (const TensorId result : results_in_place(graph_, launch)) {
    const auto after = std::ranges::upper_bound(
        placed, memory_.address(result), {}, [](const PlacedTensor& tensor) { return tensor.range.begin; });
    if (after != placed.begin()) std::prev(after)->in_place = true;
  }
  return placed;
}

}  // namespace etsim::runtime
