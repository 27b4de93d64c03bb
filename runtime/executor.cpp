#include "runtime/executor.hpp"

#include <fmt/format.h>

#include <map>
#include <optional>

#include "runtime/launch_traits.hpp"
#include "runtime/placement.hpp"
#include "runtime/row_indices.hpp"

namespace etsim::runtime {
namespace {

const Graph& validated(const Graph& graph) {
  validate(graph);
  return graph;
}

}  // namespace

struct Executor::State {
  State(Device& target, const Graph& legal_graph)
      : device(target), graph(legal_graph), memory(device, graph), placement(graph, memory) {}

  const LoadedKernel& load(const std::shared_ptr<const KernelFile>& file);
  LaunchRecord run_on_device(const KernelLaunch& launch, const RunOptions& options);

  Device& device;
  const Graph& graph;
  TensorMemory memory;
  Placement placement;
  std::map<std::shared_ptr<const KernelFile>, LoadedKernel> loaded;
};

const LoadedKernel& Executor::State::load(const std::shared_ptr<const KernelFile>& file) {
  if (!loaded.contains(file)) loaded.emplace(file, device.load(file->elf));
  return loaded.at(file);
}

LaunchRecord Executor::State::run_on_device(const KernelLaunch& launch, const RunOptions& options) {
  const Node& node = graph.nodes[launch.nodes.back()];
  LaunchRecord record;
  record.name = node.name;
  record.kernel = launch.file->name;
  record.file = launch.file;
  for (const size_t index : launch.nodes) record.nodes.push_back(graph.nodes[index].name);
  record.fallback = launch.fallback;
  record.timed = !options.is_timed || options.is_timed(signature_of(graph, launch));

  const LoadedKernel& kernel = load(launch.file);
  std::vector<uint64_t> tables;
  const auto upload = [&](std::span<const std::byte> table) {
    device.write(tables.emplace_back(device.allocate(table.size())), table);
    return tables.back();
  };
  const std::vector<std::byte> arguments =
      launch.arguments([this](TensorId id) { return memory.address(id); }, upload);
  const std::vector<PlacedTensor> placed =
      options.watcher != nullptr && record.timed ? placement.during(launch) : std::vector<PlacedTensor>();
  const WatchedLaunch watched{.device = device,
                              .elf = launch.file->elf,
                              .kernel = kernel,
                              .name = record.name,
                              .kernel_name = record.kernel,
                              .tensors = placed,
                              .shire_mask = options.shire_mask & device.shire_mask(),
                              .minion_mask = LaunchOptions{}.minion_mask,
                              .timed = record.timed};
  record.device = launch_watched(watched, arguments, options.max_cycles, options.watcher);
  for (const uint64_t table : tables) device.free(table);
  for (const size_t index : launch.nodes) placement.mark_filled(graph.nodes[index].result);
  if (!record.device.succeeded()) {
    const soc::Finding& finding = record.device.findings.front();
    const uint64_t pc = kernel.link_address(finding.pc);
    const std::optional<std::string> line = launch.file->elf.source_line(pc);
    record.failure = fmt::format("node '{}' ({}): {} in kernel {}, hart {}, at {:#x}{}: {}", node.name,
                                 node.op, finding.kind, record.kernel, finding.hart, pc,
                                 line ? fmt::format(" ({})", *line) : "", finding.message);
  }
  return record;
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
  const std::vector<KernelLaunch> launches = options.folder
                                                 ? folder_launches(graph, *options.folder)
                                                 : BuiltInKernels().launches(graph, options.optimisations);
  Progress progress;
  progress.launches = launches.size();
  for (const KernelLaunch& launch : launches) progress.work += estimate_work(graph, launch);
  const auto announce = [&](std::string_view next) {
    progress.next = next;
    if (options.on_progress) options.on_progress(progress);
  };

  std::optional<Reference> reference;
  if (!options.paths.empty()) reference.emplace(graph, memory(), options.paths);
  std::vector<LaunchRecord> records;
  for (const KernelLaunch& launch : launches) {
    announce(graph.nodes[launch.nodes.back()].name);
    for (const size_t node : launch.nodes)
      check_row_indices(graph, graph.nodes[node], memory().host_addresses());
    if (reference) reference->expect(launch);
    LaunchRecord& record = records.emplace_back(state_->run_on_device(launch, options));
    if (reference && record.passed()) {
      Verdict verdict = reference->check(records.size() == launches.size());
      record.validated = true;
      record.checks = std::move(verdict.checks);
      record.failure = std::move(verdict.failure);
    }
    ++progress.launches_done;
    progress.work_done += estimate_work(graph, launch);
    if (!record.passed()) break;
  }
  announce({});
  return records;
}

}  // namespace etsim::runtime
