#include "workloads/trace/listed_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "runtime/graph/operations.hpp"

namespace etsim::workloads {
namespace {

using Extremes = std::ranges::minmax_result<double>;

std::optional<Extremes> extremes_of(const Fill& fill, int64_t elements) {
  if (const auto* list = std::get_if<ValuesFill>(&fill)) return std::ranges::minmax(*list->values);
  const auto* sequence = std::get_if<SequenceFill>(&fill);
  if (sequence == nullptr) return std::nullopt;
  const double last = sequence->start + sequence->step * static_cast<double>(elements - 1);
  return Extremes{std::min(sequence->start, last), std::max(sequence->start, last)};
}

}  // namespace

void check_listed_rows(const Trace& trace) {
  const runtime::Graph& graph = trace.graph;
  std::vector<bool> is_written(graph.tensors.size());
  std::map<const void*, std::optional<Extremes>> known;  // by fill, or by the list that fills share
  for (const runtime::Node& node : graph.nodes) {
    if (graph.has_no_work(node)) continue;
    const std::optional<runtime::Choices> choices = runtime::choices_of(graph, node);
    const auto input = choices ? trace.fills.find(choices->indices) : trace.fills.end();
    if (choices && input != trace.fills.end() && !is_written[input->first] &&
        graph.tensors[input->first].is_contiguous()) {
      const runtime::Tensor& indices = graph.tensors[input->first];
      const runtime::Tensor& table = graph.tensors[choices->table];
      const auto* list = std::get_if<ValuesFill>(&input->second);
      const auto [entry, is_new] =
          known.try_emplace(list != nullptr ? static_cast<const void*>(list->values.get()) : &input->second);
      if (is_new) entry->second = extremes_of(input->second, indices.elements());
      const auto [lowest, highest] = entry->second.value_or(Extremes{0, 0});
      if (lowest < 0 || highest >= static_cast<double>(choices->count)) {
        throw std::invalid_argument(fmt::format(
            "node '{}' ({}): '{}' lists {} {:.0f}, but '{}' has {} {}s", node.name, node.op, indices.name,
            choices->unit, lowest < 0 ? lowest : highest, table.name, choices->count, choices->unit));
      }
    }
    is_written[graph.storage(node.result).owner] = true;
  }
}

}  // namespace etsim::workloads
