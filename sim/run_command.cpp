#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <stdexcept>

#include "runtime/executor.hpp"
#include "sim/commands.hpp"
#include "sim/configuration.hpp"
#include "sim/data_folder.hpp"
#include "sim/instrument.hpp"
#include "sim/progress.hpp"
#include "sim/result_file.hpp"
#include "sim/run_result.hpp"
#include "sim/sampler.hpp"
#include "workloads/host_memory.hpp"
#include "workloads/json_input.hpp"
#include "workloads/spelling.hpp"

namespace etsim::sim {
namespace fs = std::filesystem;
namespace {

fs::path find_trace(const fs::path& given) {
  if (fs::exists(given) && !fs::is_directory(given)) return given;
  if (given.has_parent_path() || given.extension() == ".json")
    return given;  // reading it will say what is wrong
  std::set<std::string> shipped;
  for (const fs::directory_entry& file : fs::directory_iterator(data_folder() / "traces")) {
    if (file.path().stem() == given) return file.path();
    shipped.insert(file.path().stem());
  }
  throw std::invalid_argument(fmt::format("'{}' is neither a file nor a shipped trace ({})", given.string(),
                                          fmt::join(shipped, ", ")));
}

void turn(runtime::Optimisations& optimisations, const std::string& name, bool on) {
  std::vector<std::string_view> names;
  for (const runtime::OptimisationSwitch& option : runtime::kOptimisationSwitches) {
    if (option.name == workloads::lower_case(name)) {
      optimisations.*option.enabled = on;
      return;
    }
    names.push_back(option.name);
  }
  throw std::invalid_argument(
      fmt::format("unknown optimisation '{}'; there are {}", name, fmt::join(names, ", ")));
}

runtime::Optimisations choose_optimisations(const RunOptions& options) {
  std::optional<runtime::Optimisations> chosen = runtime::find_kernel_set(options.kernels);
  if (!chosen) {
    throw std::invalid_argument(fmt::format("--kernels takes generic or fused, not '{}'", options.kernels));
  }
  for (const std::string& name : options.enable) turn(*chosen, name, true);
  for (const std::string& name : options.disable) {
    if (std::ranges::count(options.enable, name) != 0) {
      throw std::invalid_argument(fmt::format("'{}' is both enabled and disabled", name));
    }
    turn(*chosen, name, false);
  }
  return *chosen;
}

bool wants_reference(const std::vector<std::string>& references) {
  if (references == std::vector<std::string>{"none"}) return false;
  for (const std::string& name : references) {
    if (name == "vulkan")
      throw std::invalid_argument("this version has no Vulkan reference; use --reference simd");
    if (name != "simd")
      throw std::invalid_argument(fmt::format("--reference takes simd or none, not '{}'", name));
  }
  return true;
}

Mode mode_of(const RunOptions& options) {
  if (options.untimed) return Mode::untimed;
  return options.sample ? Mode::sampled : Mode::timed;
}

std::vector<runtime::LaunchRecord> simulate(const RunResult& plan, const RunOptions& options,
                                            runtime::LaunchWatcher& watcher) {
  const workloads::Trace& trace = plan.trace;
  runtime::Device device(plan.config, options.threads);
  runtime::Executor executor(device, trace.graph);
  ProgressLine progress;
  progress.show("making the inputs");
  executor.fill_inputs([&](runtime::TensorId id, std::span<std::byte> bytes) {
    workloads::fill_tensor(trace.graph.tensors[id], trace.fills.at(id), trace.seed, bytes, options.threads);
  });

  Sampler sampler;
  runtime::RunOptions run;
  run.optimisations = plan.optimisations;
  run.reference = plan.reference;
  run.max_cycles = options.max_cycles;
  run.watcher = &watcher;
  run.is_timed = [&](const runtime::LaunchSignature& signature) {
    return plan.mode == Mode::sampled ? sampler.is_timed(signature) : plan.mode == Mode::timed;
  };
  run.on_progress = [&](const runtime::Progress& now) {
    if (now.next.empty()) return;
    progress.show(fmt::format("launch {} of {}, {}", now.launches_done + 1, now.launches, now.next),
                  now.work_done / now.work);
  };
  std::vector<runtime::LaunchRecord> launches = executor.run(run);
  if (plan.mode == Mode::sampled) sampler.credit(launches);
  return launches;
}

}  // namespace

std::string describe_optimisations() {
  std::string text;
  for (const runtime::OptimisationSwitch& option : runtime::kOptimisationSwitches) {
    text += fmt::format("  {:<28}{}\n", option.name, option.meaning);
  }
  return text;
}

ExitStatus run_command(const RunOptions& options) {
  const soc::Config config = configure(options.config);
  const fs::path path = find_trace(options.trace);
  const ResultFile file(options, path);
  const workloads::Trace trace = workloads::read_trace(workloads::JsonDocument::read(path), options.layers);
  const EnergyModel energy_model(data_folder() / "probes");
  RunResult result{.trace = trace,
                   .config = config,
                   .energy_model = energy_model,
                   .mode = mode_of(options),
                   .kernel_set = options.kernels,
                   .optimisations = choose_optimisations(options),
                   .reference = wants_reference(options.references),
                   .launches = {}};
  workloads::check_fits(trace, workloads::available_host_bytes());
  Instruments instruments = make_instruments(options, config);

  const Stopwatch stopwatch;
  try {
    result.launches = simulate(result, options, instruments);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("{}: {}", path.string(), error.what()));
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
