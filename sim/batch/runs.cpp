#include "sim/batch/runs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "runtime/os/child_jobs.hpp"
#include "runtime/os/files.hpp"
#include "runtime/os/process.hpp"
#include "sim/options/data_folder.hpp"
#include "sim/options/option_table.hpp"
#include "sim/result/result.hpp"
#include "sim/result/result_writer.hpp"
#include "sim/run/replay_run.hpp"
#include "sim/run/run_choices.hpp"
#include "sim/text/printable.hpp"
#include "sim/text/progress.hpp"
#include "workloads/ggml/gguf.hpp"
#include "workloads/input/spelling.hpp"
#include "workloads/recording/replay.hpp"
#include "workloads/trace/host_memory.hpp"
#include "workloads/trace_file.hpp"

namespace etsim::sim {
namespace fs = std::filesystem;
namespace {

void check_unchanged(const Run& run) {
  for (const Input& input : run.inputs) {
    if (Input::at(input.path).sha256 != input.sha256) {
      throw std::runtime_error(printable(input.path) + " has changed since the run was planned");
    }
  }
}

std::shared_ptr<const boost::json::object> read_kernel_files(const fs::path& folder) {
  auto files = std::make_shared<boost::json::object>();
  for (const fs::path& path : elf_files(fs::absolute(folder))) {
    const std::string name = path.stem();
    try {
      if (path.extension() == ".elf")
        (*files)[name] = to_json(runtime::KernelFile{name, runtime::ElfFile::read(path), path});
    } catch (const std::invalid_argument&) {
      // A run that needs this file will refuse it, with the cause.
      (*files)[name] = {{"loaded_sha256", hash_of(path)}, {"names_sha256", ""}};
    }
  }
  return files;
}

}  // namespace

std::vector<fs::path> elf_files(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (workloads::lower_case(entry.path().extension().string()) == ".elf" && entry.is_regular_file()) {
      files.push_back(entry.path());
    }
  }
  std::ranges::sort(files);
  return files;
}

std::multimap<std::string, std::string> loaded_hashes_under(const fs::path& folder) {
  std::multimap<std::string, std::string> hashes;
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
    if (entry.path().extension() != ".elf" || !entry.is_regular_file()) continue;
    try {
      hashes.emplace(printable(entry.path().stem().string()), loaded_sha256(runtime::ElfFile::read(entry)));
    } catch (const std::invalid_argument&) {
      // It is no kernel.
    }
  }
  return hashes;
}

Input Input::at(const fs::path& path) {
  if (!fs::is_directory(path)) return {fs::absolute(path), hash_of(path)};
  std::vector<std::string> facts;
  for (const fs::path& file : elf_files(path)) facts.insert(facts.end(), {file.filename(), hash_of(file)});
  return {fs::absolute(path), key_of(facts)};
}

std::vector<fs::path> files_read(const Options& options) {
  std::vector<fs::path> files{options.config.value_or(""), options.weights.value_or("")};
  for (const std::string& trace : options.traces) files.push_back(find_trace(trace));
  return files;
}

bool is_built_in_set(const std::string& kernels) {
  return kernels == workloads::kRecorded || runtime::find_kernel_set(kernels).has_value();
}

void check_options_apply(const Options& options, const std::vector<std::string>& kernel_sets) {
  if ((options.fill_in || options.uberkernel) && std::ranges::all_of(kernel_sets, is_built_in_set)) {
    throw std::invalid_argument("--fill-in and --uberkernel are for traces on a folder of kernels");
  }
  if ((!options.enable.empty() || !options.disable.empty()) &&
      std::ranges::none_of(kernel_sets, is_built_in_set)) {
    throw std::invalid_argument("--enable and --disable are for traces on a built-in kernel set");
  }
}

RunPlanner::RunPlanner(const Options& options) {
  for (const std::string& name : options.traces.empty() ? std::vector{Options().trace} : options.traces) {
    const fs::path path = find_trace(name);
    if (workloads::is_recording(path)) {
      const runtime::MappedFile file(path);
      traces_.push_back({printable(path.stem().string()), path,
                         workloads::kSimulatorBytes + workloads::Recording(path, file.bytes()).host_bytes,
                         true});
      continue;
    }
    const workloads::Trace trace =
        workloads::read_trace_file(path, options.layers, options.ggml_version).trace;
    traces_.push_back({trace.name, path, workloads::needed_host_bytes(trace)});
  }
}

Run RunPlanner::plan(const fs::path& program, size_t trace, const std::string& kernels,
                     const Options& options) {
  Options child = options;
  const bool built_in = is_built_in_set(kernels);
  if (!built_in && !names_folder(kernels)) {
    throw std::invalid_argument(fmt::format("'{}' is neither a kernel set nor a folder", printable(kernels)));
  }
  child.trace = traces_[trace].path;
  child.kernels = kernels;
  child.mode = options.mode.value_or("sampled");
  if (built_in) child.fill_in = child.uberkernel = false;
  if (!built_in) child.enable = child.disable = {};
  child.allow_lower_precision &= options.weights || is_recording(trace);
  child.references = {asks_the_host(options) ? "simd"
                                             : "none"};  // a host's Vulkan device must not decide a result
  if (is_recording(trace)) check_replay_options(child);

  Run run{.key = {},
          .command = {},
          .inputs = {},
          .host_bytes = traces_[trace].host_bytes,
          .afresh = options.no_cache};
  const auto input = [&](const fs::path& path) -> const Input& {
    if (!inputs_.contains(path)) inputs_.emplace(path, Input::at(path));
    return run.inputs.emplace_back(inputs_.at(path));
  };
  // A list of operations has its file's name.
  std::vector<std::string> facts{traces_[trace].name, input(program).sha256};
  run.command = {run.inputs.back().path, "run"};
  for (const Option& option : option_table()) {
    if ((option.commands & kRun) == 0 || (option.traits & Option::kHostOnly) != 0) continue;
    for (std::string value : option.get(child)) {
      const bool is_folder = option.flag == "--kernels" && !built_in;
      const bool is_file = (option.traits & Option::kContents) != 0;
      if (is_file || is_folder) value = input(value).path;
      facts.insert(facts.end(), {std::string(option.flag), is_folder ? ""
                                                           : is_file ? run.inputs.back().sha256
                                                                     : value});
      run.command.push_back(!option.flag.starts_with('-')
                                ? value
                                : std::string(option.flag) + (option.value.empty() ? "" : '=' + value));
    }
  }
  for (const fs::path& part :
       options.weights ? workloads::GgufFile(*options.weights).paths() : std::vector<fs::path>())
    facts.push_back(input(part).sha256);
  if (!built_in) {
    if (!kernel_files_.contains(kernels)) kernel_files_[kernels] = read_kernel_files(kernels);
    run.kernel_files = kernel_files_.at(kernels);
    for (const auto& [name, file] : *run.kernel_files) {
      facts.insert(facts.end(), {std::string(name), std::string(file.at("loaded_sha256").as_string())});
    }
  }
  run.key = key_of(facts);
  return run;
}

bool is_cached(const Cache& cache, const std::string& key) {
  const fs::path path = cache.result(key);
  try {
    read_result(path);
    return true;
  } catch (const std::invalid_argument&) {
    return false;
  }
}

void simulate(const Cache& cache, const Run& run, unsigned threads) {
  check_unchanged(run);
  const Workspace workspace(cache);
  const fs::path result = workspace.path() / "result.json";
  std::vector<std::string> command = run.command;
  command.insert(command.end(), {fmt::format("--threads={}", threads), "--json=" + result.string()});
  const runtime::ProcessResult child = runtime::run_process(
      command, {.environment = {{"ETSIM_CACHE", run.afresh ? workspace.path() : cache.root()}}, .input = ""});
  if (child.status > kFinding || !fs::exists(result)) {
    std::string_view errors = child.errors;
    if (errors.starts_with("etsim: ")) errors.remove_prefix(std::string_view("etsim: ").size());
    if (errors.ends_with('\n')) errors.remove_suffix(1);
    throw std::runtime_error(child.status == kBadInput ? printable(errors)
                                                       : fmt::format("the run ended with status {}. {}",
                                                                     child.status, printable(errors)));
  }
  check_unchanged(run);
  fs::rename(result, cache.result(run.key));
}

Failures simulate_all(const Cache& cache, const std::vector<Run>& runs, const Options& options) {
  if (runs.empty()) return {};
  runtime::MemoryBudget memory{.available_bytes = workloads::available_host_bytes()};
  for (const Run& run : runs) memory.needed_bytes.push_back(run.host_bytes);
  // Whole runs side by side scale better than threads, so threads get only the cores that are left over.
  const unsigned processes = options.jobs.value_or(options.threads);
  const auto threads_for = [&](const Run& run) {
    const uint64_t fitting = std::max<uint64_t>(1, memory.available_bytes / run.host_bytes);
    return std::max<uint64_t>(1, options.threads / std::min<uint64_t>({processes, runs.size(), fitting}));
  };

  ProgressLine progress;
  const auto show = [&](size_t ended) {
    progress.show(fmt::format("{} of {} runs simulated", ended, runs.size()),
                  static_cast<double>(ended) / runs.size());
  };
  const auto job = [&](size_t index) {
    simulate(cache, runs[index], threads_for(runs[index]));
    return std::string();
  };
  show(0);
  const std::vector<runtime::JobOutcome> outcomes =
      runtime::run_child_jobs(runs.size(), processes, job, show, memory);
  Failures failures;
  for (size_t i = 0; i < runs.size(); ++i) {
    if (!outcomes[i].succeeded) failures[runs[i].key] = outcomes[i].text;
  }
  return failures;
}

}  // namespace etsim::sim
