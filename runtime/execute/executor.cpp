#include "runtime/execute/executor.hpp"

#include <fmt/format.h>

#include <bit>
#include <cstring>
#include <map>
#include <optional>
#include <utility>

#include "kernels/resident_arguments.hpp"
#include "runtime/execute/launch_follower.hpp"
#include "runtime/execute/launch_traits.hpp"
#include "runtime/execute/placement.hpp"

namespace etsim::runtime {
namespace {

constexpr uint64_t kTunedScratchpadKib = kernels::kTunedScratchpadBytes / 1024 + 1;

const Graph& validated(const Graph& graph) {
  validate(graph);
  return graph;
}

}  // namespace

struct Executor::State {
  State(Device& target, const Graph& legal_graph)
      : device(target), graph(legal_graph), memory(device, graph), placement(graph, memory) {}

  const LoadedKernel& load(const std::shared_ptr<const KernelFile>& file);
  std::vector<KernelLaunch> launches(const RunOptions& options) const;
  bool take_sample(const KernelLaunch& launch, const LoadedKernel& kernel,
                   std::span<const std::byte> arguments, LaunchOptions options, LaunchReport& report);
  void run_on_device(const KernelLaunch& launch, const RunOptions& options, LaunchFollower& follower,
                     LaunchRecord& record);

  Device& device;
  const Graph& graph;
  TensorMemory memory;
  Placement placement;
  Sampler sampler;
  std::map<std::shared_ptr<const KernelFile>, LoadedKernel> loaded;
};

const LoadedKernel& Executor::State::load(const std::shared_ptr<const KernelFile>& file) {
  if (!loaded.contains(file)) loaded.emplace(file, device.load(file->elf));
  return loaded.at(file);
}

std::vector<KernelLaunch> Executor::State::launches(const RunOptions& options) const {
  if (options.folder) return folder_launches(graph, *options.folder);
  const uint64_t scratchpad_kib = device.config().l2.scratchpad_kib;
  if (scratchpad_kib >= kTunedScratchpadKib) return BuiltInKernels().launches(graph, options.optimisations);

  const std::string cause = fmt::format("l2.scratchpad_kib is below {}", kTunedScratchpadKib);
  if (options.optimisations.one_launch)
    throw std::invalid_argument("the resident kernel cannot run: " + cause);
  const Optimisations& asked = options.optimisations;
  const Optimisations possible{.two_hart_norm = asked.two_hart_norm,
                               .rope_cache_fusion = asked.rope_cache_fusion,
                               .add_norm_fusion = asked.add_norm_fusion,
                               .norm_rope_fusion = asked.norm_rope_fusion,
                               .get_rows_split = asked.get_rows_split,
                               .concat_split = asked.concat_split};
  std::vector<KernelLaunch> all = BuiltInKernels().launches(graph, possible);
  const auto is_kept = [&](const OptimisationSwitch& option) {
    return asked.*option.enabled == possible.*option.enabled;
  };
  if (std::ranges::all_of(optimisation_switches(), is_kept)) return all;
  for (KernelLaunch& launch : all)
    launch.fallback += (launch.fallback.empty() ? "" : "; ") + ("no tuned kernel: " + cause);
  return all;
}

// Runs it untimed, and credits it the cycles of one that did the same work. If none did, it is undone.
bool Executor::State::take_sample(const KernelLaunch& launch, const LoadedKernel& kernel,
                                  std::span<const std::byte> arguments, LaunchOptions options,
                                  LaunchReport& report) {
  const Workspace before(graph, memory, launch.nodes);
  options.timed = false;
  options.warms_l3 = [this](const soc::LaunchResult& result) {
    return sampler.find_stand_in(result.instructions) != nullptr;
  };
  report = device.launch(kernel, arguments, options);
  if (const LaunchReport* stand_in = sampler.find_stand_in(report.instructions)) {
    report.cycles = stand_in->cycles;
    report.counters = stand_in->counters;
    return true;
  }
  if (!report.succeeded()) return true;
  for (const auto& [owner, bytes] : before.copies()) std::ranges::copy(bytes, memory.block(owner).begin());
  return false;
}

void Executor::State::run_on_device(const KernelLaunch& launch, const RunOptions& options,
                                    LaunchFollower& follower, LaunchRecord& record) {
  const Node& node = graph.nodes[launch.nodes.back()];
  record.name = node.name;
  record.kernel = launch.file->name;
  record.file = launch.file;
  for (const size_t index : launch.nodes) record.nodes.push_back(graph.nodes[index].name);
  record.fallback = launch.fallback;

  const LoadedKernel& kernel = load(launch.file);
  std::vector<uint64_t> tables;
  const auto upload = [&](std::span<const std::byte> table) {
    device.write(tables.emplace_back(device.allocate(table.size())), table);
    return tables.back();
  };
  const std::vector<std::byte> arguments =
      launch.arguments([this](TensorId id) { return memory.address(id); }, upload);
  const uint32_t shires = options.shire_mask & device.shire_mask();
  const uint64_t max_cycles = options.max_cycles.value_or(
      std::min(soc::kDefaultMaxCycles * std::max<size_t>(launch.phases.size(), 1), soc::kLargestMaxCycles));
  const bool samples = options.mode == Mode::sampled;
  const bool repeats = samples && !sampler.must_time(signature_of(graph, memory, launch));
  const bool has_run =
      repeats &&
      take_sample(launch, kernel, arguments, {.shire_mask = shires, .max_cycles = max_cycles}, record.device);
  record.timed = options.mode != Mode::untimed && !has_run;

  const std::vector<PlacedTensor> operands = placement.operands_of(launch);
  const WatchedLaunch watched{.device = device,
                              .elf = launch.file->elf,
                              .kernel = kernel,
                              .name = record.name,
                              .kernel_name = record.kernel,
                              .tensors = placement.owners(),
                              .operands = operands,
                              .shire_mask = shires,
                              .minion_mask = LaunchOptions{}.minion_mask,
                              .timed = record.timed};
  soc::Poll poll;
  if (!launch.phases.empty()) {
    poll = [&, word = device.bytes(tables.front(), sizeof(uint32_t))](uint64_t cycle) {
      uint32_t arrivals = 0;
      std::memcpy(&arrivals, word.data(), word.size());
      follower.phases_done(arrivals / std::popcount(shires), cycle);
    };
  }
  if (!has_run) {
    const auto untimed_instructions = repeats ? std::optional(record.device.instructions) : std::nullopt;
    record.device = launch_watched(watched, arguments, max_cycles, options.watcher, poll);
    if (samples) sampler.add_timed(record.device, untimed_instructions);
  } else if (options.watcher != nullptr) {
    options.watcher->launch_ended(watched, record.device);
  }
  for (soc::Finding& finding : record.device.findings) finding.pc = kernel.link_address(finding.pc);
  for (const uint64_t table : tables) device.free(table);
  for (const size_t index : launch.nodes) placement.mark_filled(graph.nodes[index].result);
  if (!record.device.succeeded() && record.passed()) {
    const Node& running =
        launch.phases.empty() ? node : graph.nodes[launch.phases[record.phases.size()].nodes.back()];
    const soc::Finding& finding = record.device.findings.front();
    const std::optional<std::string> line = launch.file->elf.source_line(finding.pc);
    record.failure = fmt::format("node '{}' ({}): {} in kernel {}, hart {}, at {:#x}{}: {}", running.name,
                                 running.op, finding.kind, record.kernel, finding.hart, finding.pc,
                                 line ? fmt::format(" ({})", *line) : "", finding.message);
  }
}

Executor::Executor(Device& device, const Graph& graph)
    : state_(std::make_unique<State>(device, validated(graph))) {}

Executor::~Executor() = default;

void Executor::fill_inputs(const FillInput& fill) {
  for (const TensorId input : state_->graph.inputs()) fill(input, state_->memory.bytes(input));
}

const TensorMemory& Executor::memory() const { return state_->memory; }

std::vector<LaunchRecord> Executor::run(const RunOptions& options) {
  const Graph& graph = state_->graph;
  const std::vector<KernelLaunch> launches = state_->launches(options);
  Progress progress;
  progress.launches = launches.size();
  for (const KernelLaunch& launch : launches) progress.work += estimate_work(graph, launch);
  double work_under_way = 0;
  const auto announce = [&](std::string_view next, double work) {
    progress.next = next;
    progress.work_done = std::min(progress.work_done + std::exchange(work_under_way, work), progress.work);
    if (options.on_progress) options.on_progress(progress);
  };

  std::optional<Reference> reference;
  if (!options.paths.empty()) reference.emplace(graph, memory(), options.paths);
  const LaunchFollower::Run run{graph, memory(), reference ? &*reference : nullptr,
                                [&](const KernelLaunch& part) {
                                  announce(graph.nodes[part.nodes.back()].name, estimate_work(graph, part));
                                }};
  std::vector<LaunchRecord> records;
  state_->sampler = {};
  for (const KernelLaunch& launch : launches) {
    LaunchRecord& record = records.emplace_back();
    LaunchFollower follower(run, launch, record);
    state_->run_on_device(launch, options, follower, record);
    follower.launch_ended(records.size() == launches.size());
    ++progress.launches_done;
    if (!record.passed()) break;
  }
  announce({}, 0);
  return records;
}

}  // namespace etsim::runtime
