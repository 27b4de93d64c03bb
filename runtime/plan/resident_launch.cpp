#include "runtime/plan/resident_launch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "kernels/catalogue.hpp"
#include "kernels/resident_arguments.hpp"
#include "runtime/plan/schedule.hpp"
#include "soc/memory_map.hpp"

namespace etsim::runtime {
namespace {

using kernels::LineRange;
using kernels::ResidentStep;
using kernels::StepEnd;
using Phases = std::vector<std::vector<PlannedLaunch>>;

// Beyond this, the firmware's walk through the whole L2 is quicker.
constexpr uint64_t kMostLinesToEvict = 3072;
// Half of the L3.
constexpr uint64_t kMostRoundsAhead = (uint64_t{16} << 20) / kernels::kPrefetchRoundBytes;

template <class Entry>
uint64_t upload_table(const Upload& upload, const std::vector<Entry>& table) {
  return table.empty() ? 0 : upload(std::as_bytes(std::span(table)));
}

// Holds offsets into its tables until they have their addresses.
class StepList {
 public:
  StepList(const Graph& graph, const AddressOf& address_of, bool prefetches_weights)
      : graph_(graph), address_of_(address_of) {
    if (!prefetches_weights) return;
    const std::vector<TensorId> inputs = graph.inputs();
    prefetched_owners_.insert(inputs.begin(), inputs.end());
  }

  void add_phase(const std::vector<PlannedLaunch>& phase) {
    const size_t first_range = ranges_.size();
    uint64_t lines = 0;
    for (const PlannedLaunch& step : phase) {
      add_step(step);
      for (const size_t node : step.written)
        lines += ranges_.emplace_back(range_of(graph_.nodes[node].result)).lines;
    }
    ResidentStep& last = steps_.back();
    last.end = lines <= kMostLinesToEvict ? StepEnd::evict_ranges : StepEnd::evict_whole_l2;
    last.ranges = first_range * sizeof(LineRange);
    last.range_count = ranges_.size() - first_range;
    last.phases_done = ++phases_;
  }

  // For a phase that another launch will run.
  void prefetch_for(const std::vector<PlannedLaunch>& phase) {
    for (const PlannedLaunch& step : phase) add_rounds(step);
  }

  bool has_prefetched_enough() const {
    return rounds_.size() >= steps_.back().first_round + kMostRoundsAhead;
  }

  uint64_t upload_all(const Upload& upload) {
    const uint64_t arrivals = upload_table(upload, std::vector<uint32_t>{0});
    const uint64_t blocks = upload_table(upload, blocks_);
    const uint64_t ranges = upload_table(upload, ranges_);
    const uint64_t rounds = upload_table(upload, rounds_);
    for (ResidentStep& step : steps_) {
      step.arguments += blocks;
      step.next_arguments += blocks;
      step.ranges += ranges;
      step.rounds = rounds;
      step.arrivals = arrivals;
      step.end_round = std::min(step.first_round + kMostRoundsAhead, rounds_.size());
    }
    steps_.back().is_last = true;
    return upload_table(upload, steps_);
  }

 private:
  LineRange range_of(TensorId id) const {
    const Storage lines = lines_of(graph_, id);
    return {soc::line_of(address_of_(id)), (lines.end - lines.begin) / soc::kLineBytes};
  }

  void add_step(const PlannedLaunch& planned) {
    const std::vector<std::byte> block = planned.arguments(address_of_);
    const uint64_t lines = (block.size() + soc::kLineBytes - 1) / soc::kLineBytes;
    const uint64_t offset = blocks_.size();
    blocks_.insert(blocks_.end(), block.begin(), block.end());
    blocks_.resize(offset + lines * soc::kLineBytes);
    if (!steps_.empty()) {
      steps_.back().next_arguments = offset;
      steps_.back().next_argument_lines = lines;
    }
    add_rounds(planned);
    ResidentStep& step = steps_.emplace_back();
    step.arguments = offset;
    step.kernel = static_cast<uint8_t>(planned.kernel);
    step.first_round = rounds_.size();
  }

  // DRAM can bring half of a large step's nibbles in the time that it takes to compute them, and would else
  // be idle then.
  void add_rounds(const PlannedLaunch& planned) {
    const size_t before = rounds_.size();
    for (const size_t node : planned.nodes) add_rounds(graph_.nodes[node]);
    const size_t added = rounds_.size() - before;
    const Type type = graph_.tensors[graph_.nodes[planned.nodes.front()].sources.front()].type;
    if (kernels::is_quantised(type) && type != Type::q8_0 && added > kMostRoundsAhead / 4)
      rounds_.resize(before + added / 2);
  }

  // Products and attention read the whole of their weights and caches. What a node computes is in the L3.
  void add_rounds(const Node& node) {
    if (node.op != "MUL_MAT" && node.op != "FLASH_ATTN_EXT") return;
    for (const TensorId source : node.sources) {
      const Tensor& tensor = graph_.tensors[source];
      const uint64_t dense_bytes =
          tensor.elements() / kernels::block_elements(tensor.type) * kernels::block_bytes(tensor.type);
      const bool is_weights =
          prefetched_owners_.contains(graph_.storage(source).owner) && tensor.type != Type::f32;
      if (!is_weights || tensor.bytes() > 2 * dense_bytes) continue;
      const LineRange range = range_of(source);
      for (uint64_t round = 0; round < range.lines * soc::kLineBytes / kernels::kPrefetchRoundBytes;
           ++round) {
        rounds_.push_back(range.first + round * kernels::kPrefetchRoundBytes);
      }
    }
  }

  const Graph& graph_;
  const AddressOf& address_of_;
  std::set<TensorId> prefetched_owners_;
  std::vector<ResidentStep> steps_;
  std::vector<std::byte> blocks_;
  std::vector<LineRange> ranges_;
  std::vector<uint64_t> rounds_;
  uint32_t phases_ = 0;
};

std::string fallbacks_of(const std::vector<PlannedLaunch>& steps) {
  constexpr size_t kMostNamed = 4;
  std::set<std::string> causes;
  for (const PlannedLaunch& step : steps) {
    if (!step.fallback.empty())
      causes.insert(fmt::format("{}: {}", kernels::kernel_name(step.kernel), step.fallback));
  }
  const size_t named = std::min(causes.size(), kMostNamed);
  return fmt::format(
      "{}{}", fmt::join(causes.begin(), std::next(causes.begin(), static_cast<ptrdiff_t>(named)), "; "),
      named < causes.size() ? "; and more, which --disable one-launch lists" : "");
}

void append(std::vector<size_t>& list, const std::vector<size_t>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

KernelLaunch launch_of(const Graph& graph, const std::shared_ptr<const Phases>& all, size_t first, size_t end,
                       bool prefetches_weights) {
  const std::span phases = std::span(*all).subspan(first, end - first);
  KernelLaunch launch;
  for (const std::vector<PlannedLaunch>& planned : phases) {
    Phase& phase = launch.phases.emplace_back();
    for (const PlannedLaunch& step : planned) {
      append(phase.nodes, step.nodes);
      append(phase.written, step.written);
      phase.kernels +=
          fmt::format("{}{}", phase.kernels.empty() ? "" : " + ", kernels::kernel_name(step.kernel));
      if (step.rounds_operands) append(launch.rounded, step.nodes);
    }
    append(launch.nodes, phase.nodes);
    append(launch.written, phase.written);
  }
  std::ranges::sort(launch.rounded);
  launch.arguments = [&graph, all, phases, end, prefetches_weights](const AddressOf& address_of,
                                                                    const Upload& upload) {
    StepList list(graph, address_of, prefetches_weights);
    for (const std::vector<PlannedLaunch>& phase : phases) list.add_phase(phase);
    for (size_t next = end; next < all->size() && !list.has_prefetched_enough(); ++next)
      list.prefetch_for((*all)[next]);
    return argument_bytes(kernels::ResidentArguments{list.upload_all(upload)});
  };
  return launch;
}

}  // namespace

KernelLaunch resident_launch(const Graph& graph, const std::vector<PlannedLaunch>& steps,
                             bool prefetches_weights) {
  const auto phases = std::make_shared<const Phases>(schedule(graph, steps));
  const auto file = std::make_shared<KernelFile>(
      KernelFile{"resident",
                 {"resident",
                  kernels::resident_kernel_elf(std::ranges::max(steps, {}, &PlannedLaunch::kernel).kernel)}});
  const auto of_phases = [=, &graph, fallback = fallbacks_of(steps)](size_t first, size_t end) {
    KernelLaunch launch = launch_of(graph, phases, first, end, prefetches_weights);
    launch.file = file;
    launch.fallback = fallback;
    return launch;
  };
  KernelLaunch whole = of_phases(0, phases->size());
  whole.of_phases = of_phases;
  return whole;
}

}  // namespace etsim::runtime
