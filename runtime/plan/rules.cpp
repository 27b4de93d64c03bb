#include "runtime/plan/rules.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace etsim::runtime {

size_t Planning::next_with_work(size_t from) const {
  while (from < graph.nodes.size() && graph.has_no_work(graph.nodes[from])) ++from;
  return from;
}

std::optional<size_t> Planning::consumer(size_t producer, std::string_view op) const {
  const size_t next = next_with_work(producer + 1);
  if (next == graph.nodes.size() || graph.nodes[next].op != op) return std::nullopt;
  const auto is_produced = [&](TensorId id) { return graph.overlap(id, graph.nodes[producer].result); };
  if (std::ranges::none_of(graph.nodes[next].read_sources(), is_produced)) return std::nullopt;
  return next;
}

bool refused(PlannedLaunch& launch, std::string_view what, const Refusal& refusal) {
  if (!refusal) return false;
  launch.fallback += fmt::format("{}no {}: {}", launch.fallback.empty() ? "" : "; ", what, *refusal);
  return true;
}

}  // namespace etsim::runtime
