#include "runtime/plan/schedule.hpp"

#include <algorithm>

#include "soc/memory_map.hpp"

namespace etsim::runtime {
namespace {

// These two keep the search linear in the size of the graph.
constexpr size_t kMostPhasesPassed = 3;
constexpr size_t kMostStepsInPhase = 16;

// Results that a fusion leaves unwritten count too, since the references write them.
bool writes_what_other_uses(const Graph& graph, const PlannedLaunch& step, const PlannedLaunch& other) {
  return std::ranges::any_of(step.nodes, [&](size_t writer) {
    const Storage written = lines_of(graph, graph.nodes[writer].result);
    const auto is_written = [&](TensorId id) { return written.overlaps(lines_of(graph, id)); };
    return std::ranges::any_of(other.nodes, [&](size_t user) {
      const Node& node = graph.nodes[user];
      return is_written(node.result) || std::ranges::any_of(node.read_sources(), is_written);
    });
  });
}

}  // namespace

Storage lines_of(const Graph& graph, TensorId id) {
  const Storage bytes = graph.storage(id);
  return {bytes.owner, soc::line_of(bytes.begin), soc::line_of(bytes.end + soc::kLineBytes - 1)};
}

std::vector<std::vector<PlannedLaunch>> schedule(const Graph& graph,
                                                 const std::vector<PlannedLaunch>& steps) {
  std::vector<std::vector<PlannedLaunch>> phases;
  for (const PlannedLaunch& step : steps) {
    const auto conflicts = [&](const PlannedLaunch& other) {
      return writes_what_other_uses(graph, step, other) || writes_what_other_uses(graph, other, step);
    };
    size_t place = phases.size();
    while (place > 0 && phases.size() - place < kMostPhasesPassed &&
           phases[place - 1].size() < kMostStepsInPhase &&
           std::ranges::none_of(phases[place - 1], conflicts)) {
      --place;
    }
    if (place == phases.size()) phases.emplace_back();
    phases[place].push_back(step);
  }
  return phases;
}

}  // namespace etsim::runtime
