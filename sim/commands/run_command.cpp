#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <stdexcept>

#include "kernels/host/threads.hpp"
#include "sim/batch/slurm.hpp"
#include "sim/commands/commands.hpp"
#include "sim/options/user_output.hpp"
#include "sim/run/replay_run.hpp"
#include "sim/run/run_result.hpp"
#include "sim/text/progress.hpp"
#include "workloads/trace/host_memory.hpp"
#include "workloads/trace_file.hpp"

namespace etsim::sim {
namespace {

// Before the inputs are made: refuses a missing kernel, and an output that would replace an input.
void check_files(const Options& options, const std::filesystem::path& trace_file, const RunResult& plan) {
  std::set<std::filesystem::path> inputs{options.weights.value_or("")};
  if (plan.trace.recording) inputs.insert(trace_file.parent_path() / plan.trace.recording->file);
  if (plan.kernels.folder) {
    for (const runtime::KernelLaunch& launch :
         runtime::folder_launches(plan.trace.graph, *plan.kernels.folder, plan.bench.writer.config)) {
      if (!launch.file->built_in()) inputs.insert(launch.file->elf.name());
    }
  }
  for (const auto& output : {options.json, options.callgrind, options.log, options.timeline, options.vcd}) {
    if (output) user_output(*output, {inputs.begin(), inputs.end()});
  }
}

// `recorded` is null for a run on seeded contents.
void simulate(RunResult& result, const Options& options, const workloads::RecordedContents* recorded,
              runtime::Launcher& launcher, workloads::Recorder* recorder) {
  const workloads::Trace& trace = result.trace;
  const runtime::Graph& graph = trace.graph;
  runtime::Executor executor(launcher.device(), graph);
  ProgressLine progress;
  progress.show("making the inputs");
  const runtime::FillInput fill = [&](runtime::TensorId id, std::span<std::byte> bytes) {
    if (recorded != nullptr && recorded->holds(id)) {
      std::ranges::copy(recorded->contents(id), bytes.begin());
    } else {
      workloads::fill_tensor(graph.tensors[id], trace.fills.at(id), trace.seed, bytes);
    }
    if (recorder != nullptr) recorder->filled(executor.memory().address(id), bytes);
  };
  if (!options.only) executor.fill_inputs(fill);

  // These two come first, since the chip changes the caches among the inputs.
  std::optional<runtime::Workspace> host;
  if (recorded != nullptr) {
    progress.show("running the whole graph on the host");
    host.emplace(runtime::run_on_host(graph, executor.memory()));
  }
  if (!options.only && !options.references.empty() && result.references.simd && result.references.vulkan) {
    progress.show("running the whole graph on Vulkan");
    result.fused_vulkan = runtime::run_on_vulkan(graph, executor.memory(), *result.references.vulkan);
  }
  const auto show = [&](const runtime::Progress& now) {
    if (now.next.empty()) return;
    progress.show(fmt::format("launch {} of {}, {}", now.launches_done + 1, now.launches, now.next),
                  now.work_done / now.work);
  };
  executor.run(launcher, {.optimisations = result.kernels.optimisations,
                          .folder = result.kernels.folder,
                          .paths = result.references.paths(),
                          .on_progress = show,
                          .only = options.only,
                          .fill = options.only ? fill : nullptr});
  if (host && launcher.records().back().passed())
    result.logits = check_logits(graph, executor.memory(), *host, *recorded);
}

}  // namespace

ExitStatus run_command(const Options& options) {
  const std::filesystem::path path = find_trace(options.trace);
  if (options.slurm || options.jobs || !options.sbatch_options.empty()) time_launches_on_slurm(options);
  if (workloads::is_recording(path)) return replay(options, path);
  Bench bench(options, path);
  const auto [trace, trace_sha256] = workloads::read_trace_file(path, options.layers, options.ggml_version);
  RunResult result{.trace = trace,
                   .bench = bench,
                   .kernels = choose_kernels(options),
                   .references = choose_references(options),
                   .trace_sha256 = trace_sha256,
                   .on_real_weights = options.weights.has_value(),
                   .logit_limit = options.allow_lower_precision ? kCoarseLogitNmseLimit : kLogitNmseLimit,
                   .only = options.only};
  check_files(options, path, result);
  std::vector<std::string_view> names(trace.graph.tensors.size());
  std::ranges::transform(trace.graph.tensors, names.begin(), &runtime::Tensor::name);
  for (const runtime::Node& node : trace.graph.nodes) names.emplace_back(node.name);
  bench.require_dumped_among(names);
  std::optional<workloads::RecordedContents> recorded;
  if (options.allow_lower_precision && !options.weights) {
    throw std::invalid_argument("--allow-lower-precision is for the logits, which only --weights checks");
  }
  if (options.weights) recorded.emplace(trace, path, *options.weights);
  bench.writer.references = result.references.names();
  workloads::check_fits(trace, workloads::available_host_bytes(), result.references.any());
  kernels::host::set_threads(options.threads);

  if (!options.weights && !options.record) bench.make_launches_independent();
  workloads::Recorder* const recorder = bench.start_recording({trace.name, false, trace.tokens}, path);

  const Stopwatch stopwatch;
  try {
    simulate(result, options, recorded ? &*recorded : nullptr, bench.launcher(), recorder);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("{}: {}", path.string(), error.what()));
  } catch (const runtime::BeyondVulkanLimits& error) {
    throw std::invalid_argument(
        fmt::format("{}: {}; --reference simd leaves Vulkan out", path.string(), error.what()));
  }
  result.wall_seconds = stopwatch.seconds();
  if (recorder != nullptr) recorder->finish();
  bench.findings = result.other_failures();
  bench.print_causes();
  print(result);
  bench.print_instruments();
  bench.save(kRunFormat, to_json(result));
  return bench.passed() ? kFine : kFinding;
}

}  // namespace etsim::sim
