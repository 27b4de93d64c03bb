#include "runtime/execute/phase_sampler.hpp"

#include <algorithm>

#include "runtime/execute/launch_traits.hpp"
#include "runtime/launch/shortening.hpp"

namespace etsim::runtime {
namespace {

// The first finds the code cold, and nothing prefetched.
constexpr unsigned kTimedOccurrences = 2;

// A stretch starts cold too, so there should be few.
constexpr size_t kFewestUntimed = 4;

bool may_be_shortened(const Graph& graph, const Phase& phase, const soc::Config& config) {
  return std::ranges::any_of(phase.nodes, [&](size_t index) {
    const Node& node = graph.nodes[index];
    return node.op == "MUL_MAT" && graph.tensors[node.sources.front()].bytes() >=
                                       kShortestShortened * soc::kShires * config.l3.kib << 10;
  });
}

// Which experts several tokens share is not known before the phase runs.
bool depends_on_the_router(const Graph& graph, const Phase& phase) {
  return std::ranges::any_of(phase.nodes, [&](size_t index) {
    const Node& node = graph.nodes[index];
    return node.op == "MUL_MAT_ID" && graph.tensors[node.result].ne[2] > 1;
  });
}

}  // namespace

PhaseSampler::PhaseSampler(const Graph& graph, const TensorMemory& memory, const KernelLaunch& launch,
                           const soc::Config& config) {
  struct Kind {
    uint32_t number;
    unsigned occurrences = 0;
  };
  std::map<std::pair<Digest, Digest>, Kind> kinds;  // with the phase before, which prefetches for it
  Digest before{};
  const auto add = [&](Stretch next) {
    const bool joins =
        !stretches_.empty() && stretches_.back().timing == next.timing && next.timing != Timing::by_kind;
    joins ? void(stretches_.back().end = next.end) : stretches_.push_back(next);
  };
  for (const Phase& phase : launch.phases) {
    const Digest signature = signature_of(graph, memory, phase.nodes);
    const auto number = static_cast<uint32_t>(kinds.size() + 1);
    Kind& kind = kinds.try_emplace({std::exchange(before, signature), signature}, Kind{number}).first->second;
    add({kinds_.size(), kinds_.size() + 1,
         may_be_shortened(graph, phase, config)                                          ? Timing::by_kind
         : kind.occurrences++ < kTimedOccurrences || depends_on_the_router(graph, phase) ? Timing::always
                                                                                         : Timing::never});
    kinds_.push_back(kind.number);
  }
  for (Stretch stretch : std::exchange(stretches_, {})) {
    const bool is_between_timed = !stretches_.empty() && stretches_.back().timing == Timing::always;
    if (stretch.timing == Timing::never && is_between_timed && stretch.end - stretch.first < kFewestUntimed)
      stretch.timing = Timing::always;
    add(stretch);
  }
}

void PhaseSampler::credit(const Stretch& stretch, std::span<PhaseRecord> phases) {
  for (size_t i = 0; i < phases.size(); ++i) {
    PhaseRecord& phase = phases[i];
    phase.kind = kinds_[stretch.first + i];
    if (stretch.timing == Timing::never) phase.cycles = cycles_.at(phase.kind);
    // A stretch's ends pay for the cut, so they stand for no others if another sample can.
    if ((i != 0 && i + 1 != phases.size()) || !cycles_.contains(phase.kind))
      cycles_[phase.kind] = phase.cycles;
  }
}

}  // namespace etsim::runtime
