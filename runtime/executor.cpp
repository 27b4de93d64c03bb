#include "runtime/executor.hpp"

#include <fmt/format.h>

#include <map>
#include <optional>

#include "runtime/dispatch.hpp"
#include "runtime/reference.hpp"
#include "runtime/row_indices.hpp"
#include "runtime/tensor_memory.hpp"

namespace etsim::runtime {
namespace {

// Roughly the instructions that the launch executes, with the cost of starting all harts counted in.
double estimate_work(const Graph& graph, const PlannedLaunch& launch) {
  constexpr double kPerLaunch = 150'000;
  constexpr double kPerElement = 4;
  constexpr double kPerDotProduct = 100;
  constexpr double kPerQuantisedWeight = 0.7;
  constexpr double kPerDenseWeight = 1.5;
  const Node& node = graph.nodes[launch.nodes.front()];
  const Tensor& first = graph.tensors[node.sources[0]];
  const auto elements =
      static_cast<double>((node.op == "SET_ROWS" ? first : graph.tensors[node.result]).elements());
  if (node.op != "MUL_MAT") return kPerLaunch + elements * kPerElement;
  const double per_weight = first.type == Type::q8_0 ? kPerQuantisedWeight : kPerDenseWeight;
  return kPerLaunch + elements * (kPerDotProduct + per_weight * static_cast<double>(first.ne[0]));
}

LaunchSignature signature_of(const Graph& graph, const PlannedLaunch& launch) {
  LaunchSignature signature{kernels::kernel_name(launch.kernel), {}};
  std::vector<uint64_t>& layout = signature.layout;
  const auto append = [&](TensorId id) {
    const Tensor& tensor = graph.tensors[id];
    layout.push_back(static_cast<uint64_t>(tensor.type));
    layout.insert(layout.end(), tensor.ne.begin(), tensor.ne.end());
    layout.insert(layout.end(), tensor.nb.begin(), tensor.nb.end());
    layout.push_back(graph.storage(id).begin % soc::kLineBytes);
  };
  for (const size_t index : launch.nodes) {
    const Node& node = graph.nodes[index];
    for (const TensorId source : node.read_sources()) append(source);
    append(node.result);
    if (const auto* rope = std::get_if<RopeParameters>(&node.parameters)) {
      layout.push_back(rope->n_dims);
      layout.push_back(static_cast<uint64_t>(rope->mode));
    }
  }
  return signature;
}

const Graph& validated(const Graph& graph) {
  validate(graph);
  return graph;
}

}  // namespace

struct Executor::State {
  State(Device& target, const Graph& legal_graph)
      : device(target), graph(legal_graph), memory(device, graph) {
    for (TensorId id = 0; id < graph.tensors.size(); ++id) {
      const Tensor& tensor = graph.tensors[id];
      if (tensor.view_of) continue;
      place_of[id] = placed.size();
      placed.push_back({tensor.name, {memory.address(id), memory.address(id) + tensor.bytes()}});
    }
    for (const TensorId input : graph.inputs()) mark_filled(input);
  }

  struct Program {
    ElfFile elf;
    LoadedKernel kernel;
  };

  const Program& load(kernels::Kernel kernel);
  void mark_filled(TensorId id) { placed[place_of.at(graph.storage(id).owner)].has_contents = true; }
  LaunchRecord run_on_device(const PlannedLaunch& launch, const RunOptions& options);

  Device& device;
  const Graph& graph;
  TensorMemory memory;
  std::map<kernels::Kernel, Program> loaded;
  std::vector<PlacedTensor> placed;
  std::map<TensorId, size_t> place_of;
};

const Executor::State::Program& Executor::State::load(kernels::Kernel kernel) {
  if (!loaded.contains(kernel)) {
    const ElfFile elf(std::string(kernels::kernel_name(kernel)), kernels::kernel_elf(kernel));
    loaded.emplace(kernel, Program{elf, device.load(elf)});
  }
  return loaded.at(kernel);
}

LaunchRecord Executor::State::run_on_device(const PlannedLaunch& launch, const RunOptions& options) {
  const Node& node = graph.nodes[launch.nodes.back()];
  LaunchRecord record;
  record.name = node.name;
  record.kernel = kernels::kernel_name(launch.kernel);
  record.fallback = launch.fallback;
  record.timed = !options.is_timed || options.is_timed(signature_of(graph, launch));

  const auto& [elf, kernel] = load(launch.kernel);
  const WatchedLaunch watched{.device = device,
                              .elf = elf,
                              .kernel = kernel,
                              .name = record.name,
                              .kernel_name = record.kernel,
                              .tensors = placed,
                              .shire_mask = options.shire_mask & device.shire_mask(),
                              .minion_mask = LaunchOptions{}.minion_mask,
                              .timed = record.timed};
  record.device = launch_watched(
      watched, launch_arguments(graph, launch, [this](TensorId id) { return memory.address(id); }),
      options.max_cycles, options.watcher);
  for (const size_t index : launch.nodes) mark_filled(graph.nodes[index].result);
  if (!record.device.succeeded()) {
    const soc::Finding& finding = record.device.findings.front();
    record.failure = fmt::format("node '{}' ({}): {} in kernel {}, hart {}, at {:#x}: {}", node.name, node.op,
                                 finding.kind, record.kernel, finding.hart, kernel.link_address(finding.pc),
                                 finding.message);
  }
  return record;
}

Executor::Executor(Device& device, const Graph& graph)
    : state_(std::make_unique<State>(device, validated(graph))) {}

Executor::~Executor() = default;

void Executor::fill_inputs(const FillInput& fill) {
  for (const TensorId input : state_->graph.inputs()) fill(input, state_->memory.bytes(input));
}

std::span<const std::byte> Executor::contents(TensorId id) const { return state_->memory.bytes(id); }

std::vector<LaunchRecord> Executor::run(const RunOptions& options) {
  const Graph& graph = state_->graph;
  const std::vector<PlannedLaunch> launches = plan(graph, options.optimisations);
  Progress progress;
  progress.launches = launches.size();
  for (const PlannedLaunch& launch : launches) progress.work += estimate_work(graph, launch);
  const auto announce = [&](std::string_view next) {
    progress.next = next;
    if (options.on_progress) options.on_progress(progress);
  };

  std::optional<Reference> reference;
  if (options.reference) reference.emplace(graph, state_->memory);
  std::vector<LaunchRecord> records;
  for (const PlannedLaunch& launch : launches) {
    announce(graph.nodes[launch.nodes.back()].name);
    for (const size_t node : launch.nodes) check_row_indices(graph, graph.nodes[node], state_->memory);
    if (reference) reference->expect(launch);
    LaunchRecord& record = records.emplace_back(state_->run_on_device(launch, options));
    if (reference && record.passed()) {
      const Verdict verdict = reference->check(records.size() == launches.size());
      record.validated = true;
      record.host_seconds = verdict.host_seconds;
      record.error = verdict.error;
      record.failure = verdict.failure;
    }
    ++progress.launches_done;
    progress.work_done += estimate_work(graph, launch);
    if (!record.passed()) break;
  }
  announce({});
  return records;
}

}  // namespace etsim::runtime
