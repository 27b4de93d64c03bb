#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <stdexcept>

#include "kernels/host/threads.hpp"
#include "sim/commands/commands.hpp"
#include "sim/options/configuration.hpp"
#include "sim/options/data_folder.hpp"
#include "sim/instrument/instrument.hpp"
#include "sim/text/progress.hpp"
#include "sim/result/result_file.hpp"
#include "sim/run/run_result.hpp"
#include "workloads/trace/host_memory.hpp"
#include "workloads/trace_file.hpp"

namespace etsim::sim {
namespace {

Mode mode_of(const RunOptions& options) {
  if (options.untimed) return Mode::untimed;
  return options.sample ? Mode::sampled : Mode::timed;
}

// Before the inputs are made: refuses a missing kernel, and an output that would replace an input.
void check_files(const RunOptions& options, const std::filesystem::path& trace_file, const RunResult& plan) {
  std::set<std::filesystem::path> inputs{options.weights.value_or("")};
  if (plan.trace.recording) inputs.insert(trace_file.parent_path() / plan.trace.recording->file);
  if (plan.kernels.folder) {
    for (const runtime::KernelLaunch& launch :
         runtime::folder_launches(plan.trace.graph, *plan.kernels.folder)) {
      if (!launch.file->built_in) inputs.insert(launch.file->elf.name());
    }
  }
  const ProfileOptions& profile = options.profile;
  for (const auto& output : {options.json, profile.callgrind, profile.log, profile.timeline, profile.vcd}) {
    if (output) const OutputFile checked(*output, {inputs.begin(), inputs.end()});
  }
}

std::vector<runtime::LaunchRecord> run_launches(runtime::Executor& executor, const RunResult& plan,
                                                const RunOptions& options, runtime::LaunchWatcher& watcher,
                                                ProgressLine& progress) {
  runtime::RunOptions run;
  run.optimisations = plan.kernels.optimisations;
  run.folder = plan.kernels.folder;
  run.paths = plan.references.paths();
  run.max_cycles = options.max_cycles;
  run.watcher = &watcher;
  run.mode = plan.mode;
  run.on_progress = [&](const runtime::Progress& now) {
    if (now.next.empty()) return;
    progress.show(fmt::format("launch {} of {}, {}", now.launches_done + 1, now.launches, now.next),
                  now.work_done / now.work);
  };
  return executor.run(run);
}

// `recorded` is null for a run on seeded contents.
void simulate(RunResult& result, const RunOptions& options, const workloads::RecordedContents* recorded,
              runtime::LaunchWatcher& watcher) {
  const workloads::Trace& trace = result.trace;
  const runtime::Graph& graph = trace.graph;
  runtime::Device device(result.config, options.threads);
  runtime::Executor executor(device, graph);
  ProgressLine progress;
  progress.show("making the inputs");
  executor.fill_inputs([&](runtime::TensorId id, std::span<std::byte> bytes) {
    if (recorded != nullptr && recorded->holds(id)) {
      std::ranges::copy(recorded->contents(id), bytes.begin());
    } else {
      workloads::fill_tensor(graph.tensors[id], trace.fills.at(id), trace.seed, bytes, options.threads);
    }
  });

  // These two come first, since the chip changes the caches among the inputs.
  std::optional<runtime::Workspace> host;
  if (recorded != nullptr) {
    progress.show("running the whole graph on the host");
    host.emplace(runtime::run_on_host(graph, executor.memory()));
  }
  if (!options.references.empty() && result.references.simd && result.references.vulkan) {
    progress.show("running the whole graph on Vulkan");
    result.fused_vulkan = runtime::run_on_vulkan(graph, executor.memory(), *result.references.vulkan);
  }
  result.launches = run_launches(executor, result, options, watcher, progress);
  if (host && result.launches.back().passed())
    result.logits = check_logits(graph, executor.memory(), *host, *recorded);
}

}  // namespace

ExitStatus run_command(const RunOptions& options) {
  const soc::Config config = configure(options.config);
  const std::filesystem::path path = find_trace(options.trace);
  const ResultFile file(options, path);
  const auto [trace, trace_sha256] = workloads::read_trace_file(path, options.layers, options.ggml_version);
  const EnergyModel energy_model(data_folder() / "probes");
  RunResult result{.trace = trace,
                   .config = config,
                   .energy_model = energy_model,
                   .mode = mode_of(options),
                   .kernels = choose_kernels(options),
                   .references = choose_references(options),
                   .trace_sha256 = trace_sha256,
                   .on_real_weights = options.weights.has_value(),
                   .logit_limit = options.allow_lower_precision ? kCoarseLogitNmseLimit : kLogitNmseLimit};
  check_files(options, path, result);
  std::optional<workloads::RecordedContents> recorded;
  if (options.allow_lower_precision && !options.weights) {
    throw std::invalid_argument("--allow-lower-precision is for the logits, which only --weights checks");
  }
  if (options.weights) recorded.emplace(trace, path, *options.weights);
  Instruments instruments = make_instruments(options, config);
  workloads::check_fits(trace, workloads::available_host_bytes(), result.references.any());
  kernels::host::set_threads(options.threads);

  const Stopwatch stopwatch;
  try {
    simulate(result, options, recorded ? &*recorded : nullptr, instruments);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("{}: {}", path.string(), error.what()));
  } catch (const runtime::BeyondVulkanLimits& error) {
    throw std::invalid_argument(
        fmt::format("{}: {}; --reference simd leaves Vulkan out", path.string(), error.what()));
  }
  result.wall_seconds = stopwatch.seconds();
  print(result);
  instruments.print();
  boost::json::object fields = to_json(result);
  instruments.add_to(fields);
  file.write(kRunFormat, config, fields);
  instruments.write_files();
  return result.passed() && !instruments.found_errors() ? kFine : kFinding;
}

}  // namespace etsim::sim
