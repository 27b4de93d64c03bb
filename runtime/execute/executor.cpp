#include "runtime/execute/executor.hpp"

#include <bit>
#include <cstring>
#include <utility>

#include "runtime/execute/launch_traits.hpp"
#include "runtime/execute/phase_sampler.hpp"
#include "runtime/launch/selection.hpp"
#include "runtime/reference/row_indices.hpp"

namespace etsim::runtime {
namespace {

const Graph& validated(const Graph& graph) {
  validate(graph);
  return graph;
}

std::vector<TensorId> inputs_to(const Graph& graph, std::span<const KernelLaunch> launches) {
  std::vector<bool> is_used(graph.tensors.size());
  for (const KernelLaunch& launch : launches) {
    for (const size_t index : launch.nodes) {
      for (const TensorId source : graph.nodes[index].sources) is_used[graph.storage(source).owner] = true;
      is_used[graph.storage(graph.nodes[index].result).owner] = true;
    }
  }
  std::vector<TensorId> inputs = graph.inputs();
  std::erase_if(inputs, [&](TensorId id) { return !is_used[id]; });
  return inputs;
}

// With room to grow, so that editing one kernel moves no other.
LoadedKernel load_into_slot(Device& device, const ElfFile& elf) {
  constexpr uint64_t kSlotBytes = 256 << 10;
  return device.load_at(elf, device.allocate((Device::bytes_to_load(elf) + kSlotBytes - 1) & -kSlotBytes));
}

}  // namespace

Executor::Executor(Device& device, const Graph& graph)
    : device_(device), graph_(validated(graph)), memory_(device, graph), placement_(graph, memory_) {}

void Executor::fill_inputs(const FillInput& fill) {
  for (const TensorId input : graph_.inputs()) fill(input, memory_.bytes(input));
}

// Its results end up in the L3, as the launch would have left them.
void Executor::leave_to_host(const KernelLaunch& launch, Reference* reference) {
  for (const size_t index : launch.nodes) {
    const Node& node = graph_.nodes[index];
    check_row_indices(graph_, node, memory_.host_addresses());
    HostPath().run(graph_, {&index, 1}, memory_.host_addresses());
    device_.warm(memory_.address(node.result), graph_.tensors[node.result].bytes());
    placement_.mark_filled(node.result);
    if (reference != nullptr) reference->accept(node.result);
  }
}

bool Executor::run_launch(Launcher& launcher, const KernelLaunch& launch, LaunchFollower& follower,
                          LaunchRequest request) {
  if (!loaded_.contains(launch.file)) loaded_.emplace(launch.file, load_into_slot(device_, launch.file->elf));
  std::vector<uint64_t> tables;
  const auto upload = [&](std::span<const std::byte> table) {
    device_.write(tables.emplace_back(device_.allocate(table.size())), table);
    return tables.back();
  };
  const std::vector<std::byte> arguments =
      launch.arguments([this](TensorId id) { return memory_.address(id); }, upload);
  const std::vector<PlacedTensor> operands = placement_.operands_of(launch);
  request.file = launch.file;
  request.kernel = loaded_.at(launch.file);
  request.name = graph_.nodes[launch.nodes.back()].name;
  request.arguments = arguments;
  request.fallback = launch.fallback;
  request.tensors = placement_.owners();
  request.operands = operands;
  for (const size_t index : launch.nodes) request.nodes.push_back(graph_.nodes[index].name);
  if (launcher.samples()) request.signature = signature_of(graph_, memory_, launch.nodes);
  if (launcher.needs_work()) request.work = std::make_shared<Work>(work_of(graph_, memory_, launch));
  if (!launch.phases.empty()) {
    request.phases = launch.phases.size();
    request.poll = [&, word = device_.bytes(tables.front(), sizeof(uint32_t))](uint64_t cycle) {
      uint32_t arrivals = 0;
      std::memcpy(&arrivals, word.data(), word.size());
      follower.phases_done(arrivals / std::popcount(request.shire_mask), cycle);
    };
  }
  const bool passed = launcher.launch(request).passed();
  for (const uint64_t table : tables) device_.free(table);
  for (const size_t index : launch.nodes) placement_.mark_filled(graph_.nodes[index].result);
  return passed;
}

bool Executor::run_whole(Launcher& launcher, const KernelLaunch& launch, const LaunchFollower::Run& run,
                         uint32_t shires, bool is_last) {
  LaunchFollower follower(run, launch, is_last);
  // The host's results take the place of the chip's, so that another rounding changes no later launch's
  // inputs.
  std::optional<Workspace> of_host;
  if (launcher.launches_are_independent() && !is_last)
    HostPath().run(graph_, launch.nodes, of_host.emplace(graph_, memory_, launch.nodes).addresses());
  LaunchRequest request{.shire_mask = shires,
                        .timing = launch.phases.empty() ? Timing::by_kind : Timing::always};
  request.validate = [&](const LaunchReport& report, const Changes&) {
    return follower.launch_ended(report);
  };
  if (!run_launch(launcher, launch, follower, std::move(request))) return false;
  if (!of_host) return true;
  for (const auto& [owner, block] : of_host->copies()) {
    std::ranges::copy(block, memory_.block(owner).begin());
    if (run.reference != nullptr) run.reference->accept(owner);
  }
  return true;
}

bool Executor::run_in_stretches(Launcher& launcher, const KernelLaunch& launch,
                                const LaunchFollower::Run& run, uint32_t shires, bool is_last) {
  PhaseSampler sampler(graph_, memory_, launch, device_.config());
  for (const PhaseSampler::Stretch& stretch : sampler.stretches()) {
    const KernelLaunch part = launch.of_phases(stretch.first, stretch.end);
    LaunchFollower follower(run, part, is_last && stretch.end == launch.phases.size());
    LaunchRequest request{.shire_mask = shires, .timing = stretch.timing, .continues = stretch.first != 0};
    request.validate = [&](const LaunchReport& report, const Changes&) {
      Validation validation = follower.launch_ended(report);
      sampler.credit(stretch, validation.phases);
      return validation;
    };
    if (!run_launch(launcher, part, follower, std::move(request))) return false;
  }
  return true;
}

void Executor::run(Launcher& launcher, const RunOptions& options) {
  const uint32_t shires = options.shire_mask & device_.shire_mask();
  const soc::Config& config = device_.config();
  std::vector<KernelLaunch> launches = options.folder
                                           ? folder_launches(graph_, *options.folder, config)
                                           : BuiltInKernels().launches(graph_, options.optimisations, config);
  std::vector<bool> is_chosen(launches.size(), true);
  if (options.only) {
    std::vector<LaunchName> names;
    names.reserve(launches.size());
    for (const KernelLaunch& launch : launches)
      names.push_back({graph_.nodes[launch.nodes.back()].name, launch.file->name});
    is_chosen = select_launches(names, *options.only);
    launches.resize(is_chosen.size());
  }
  if (options.fill) {
    for (const TensorId input : inputs_to(graph_, launches)) options.fill(input, memory_.bytes(input));
  }
  Progress progress;
  progress.launches = std::ranges::count(is_chosen, true);
  for (size_t i = 0; i < launches.size(); ++i)
    progress.work += is_chosen[i] ? estimate_work(graph_, launches[i]) : 0;
  double work_under_way = 0;
  const auto announce = [&](std::string_view next, double work) {
    progress.next = next;
    progress.work_done = std::min(progress.work_done + std::exchange(work_under_way, work), progress.work);
    if (options.on_progress) options.on_progress(progress);
  };

  std::optional<Reference> reference;
  if (!options.paths.empty()) reference.emplace(graph_, memory_, options.paths);
  const LaunchFollower::Run run{graph_, memory_, reference ? &*reference : nullptr,
                                [&](const KernelLaunch& part) {
                                  announce(graph_.nodes[part.nodes.back()].name, estimate_work(graph_, part));
                                }};
  for (const KernelLaunch& launch : launches) {
    if (!is_chosen[&launch - launches.data()]) {
      leave_to_host(launch, run.reference);
      continue;
    }
    // A recording must hold the launch as it is.
    const bool is_cut = launch.of_phases && launcher.samples() && !launcher.has_log();
    const bool is_last = &launch == &launches.back();
    const bool passed = is_cut ? run_in_stretches(launcher, launch, run, shires, is_last)
                               : run_whole(launcher, launch, run, shires, is_last);
    ++progress.launches_done;
    if (!passed) break;
  }
  announce({}, 0);
}

}  // namespace etsim::runtime
