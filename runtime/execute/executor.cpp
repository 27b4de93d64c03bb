#include "runtime/execute/executor.hpp"

#include <bit>
#include <cstring>
#include <utility>

#include "runtime/execute/launch_traits.hpp"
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

bool Executor::run_launch(Launcher& launcher, const KernelLaunch& launch, uint32_t shires,
                          LaunchFollower& follower) {
  if (!loaded_.contains(launch.file)) loaded_.emplace(launch.file, load_into_slot(device_, launch.file->elf));
  std::vector<uint64_t> tables;
  const auto upload = [&](std::span<const std::byte> table) {
    device_.write(tables.emplace_back(device_.allocate(table.size())), table);
    return tables.back();
  };
  const std::vector<std::byte> arguments =
      launch.arguments([this](TensorId id) { return memory_.address(id); }, upload);
  const std::vector<PlacedTensor> operands = placement_.operands_of(launch);
  LaunchRequest request{.file = launch.file,
                        .kernel = loaded_.at(launch.file),
                        .name = graph_.nodes[launch.nodes.back()].name,
                        .arguments = arguments,
                        .shire_mask = shires,
                        .fallback = launch.fallback,
                        .tensors = placement_.owners(),
                        .operands = operands};
  for (const size_t index : launch.nodes) request.nodes.push_back(graph_.nodes[index].name);
  request.validate = [&](const LaunchReport& report, const Changes&) {
    return follower.launch_ended(report);
  };
  request.signature = [&] { return signature_of(graph_, memory_, launch); };
  if (launcher.has_log()) request.work = std::make_shared<Work>(work_of(graph_, memory_, launch));
  if (!launch.phases.empty()) {
    request.phases = launch.phases.size();
    request.poll = [&, word = device_.bytes(tables.front(), sizeof(uint32_t))](uint64_t cycle) {
      uint32_t arrivals = 0;
      std::memcpy(&arrivals, word.data(), word.size());
      follower.phases_done(arrivals / std::popcount(shires), cycle);
    };
  }
  const bool passed = launcher.launch(request).passed();
  for (const uint64_t table : tables) device_.free(table);
  for (const size_t index : launch.nodes) placement_.mark_filled(graph_.nodes[index].result);
  return passed;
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
    LaunchFollower follower(run, launch, &launch == &launches.back());
    const bool passed = run_launch(launcher, launch, shires, follower);
    ++progress.launches_done;
    if (!passed) break;
  }
  announce({}, 0);
}

}  // namespace etsim::runtime
