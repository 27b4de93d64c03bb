#include "sim/run/replay_run.hpp"

#include <fmt/format.h>

#include "kernels/host/threads.hpp"
#include "runtime/os/files.hpp"
#include "sim/run/run_result.hpp"
#include "sim/text/progress.hpp"
#include "workloads/trace/host_memory.hpp"

namespace etsim::sim {

void check_replay_options(const Options& options) {
  for (const auto& [is_given, flag] : {std::pair{options.layers.has_value(), "--layers"},
                                       {options.weights.has_value(), "--weights"},
                                       {options.record.has_value(), "--record"},
                                       {options.fill_in, "--fill-in"},
                                       {options.uberkernel, "--uberkernel"},
                                       {options.tune_vulkan, "--tune-vulkan"},
                                       {!options.enable.empty(), "--enable"},
                                       {!options.disable.empty(), "--disable"}}) {
    if (is_given)
      throw std::invalid_argument(
          fmt::format("{} is for a trace, and a recording runs as it was made", flag));
  }
  const std::string kernels = options.kernels.value_or(workloads::kRecorded);
  if (kernels != workloads::kRecorded && (runtime::find_kernel_set(kernels) || !names_folder(kernels))) {
    throw std::invalid_argument(fmt::format("a recording's kernels are '{}' or a folder of ELFs, not '{}'",
                                            workloads::kRecorded, kernels));
  }
}

ExitStatus replay(const Options& options, const std::filesystem::path& path) {
  check_replay_options(options);
  Bench bench(options, path);
  const runtime::MappedFile file(path);
  const workloads::Recording recording(path, file.bytes());
  workloads::check_fits(path.string(), workloads::kSimulatorBytes + recording.host_bytes,
                        workloads::available_host_bytes());
  workloads::Trace trace;
  trace.name = recording.name;
  trace.tokens = recording.tokens;
  RunResult result{.trace = trace,
                   .bench = bench,
                   .kernels = {options.kernels.value_or(workloads::kRecorded), {}, {}},
                   .references = {asks_the_host(options), {}, {}},
                   .trace_sha256 = recording.sha256,
                   .only = options.only,
                   .recording = &recording};
  workloads::ReplayOptions wanted{.only = options.only, .asks_the_host = result.references.simd};
  if (options.allow_lower_precision) wanted.nmse_limit = runtime::kLowerPrecisionNmse;
  if (result.kernels.name != workloads::kRecorded)
    wanted.kernels = result.kernels.folder.emplace(runtime::KernelFolder{result.kernels.name}).path;
  std::optional<ProgramReport> program;
  if (recording.is_program && !options.only) result.program = &program.emplace(bench);
  bench.writer.references = result.references.names();
  bench.writer.lists_tensors = true;
  kernels::host::set_threads(options.threads);

  const Stopwatch stopwatch;
  try {
    ProgressLine progress;
    workloads::Replay(recording, wanted)
        .run(bench.launcher(), [&](const std::string& name, size_t done, size_t all) {
          progress.show(fmt::format("launch {} of {}, {}", done + 1, all, name),
                        static_cast<double>(done) / all);
        });
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("{}: {}", path.string(), error.what()));
  }
  result.wall_seconds = stopwatch.seconds();
  bench.print_causes();
  print(result);
  bench.print_instruments();
  bench.save(kRunFormat, to_json(result));
  return bench.passed() ? kFine : kFinding;
}

}  // namespace etsim::sim
