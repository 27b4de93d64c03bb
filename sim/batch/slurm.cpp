#include "sim/batch/slurm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/json/array.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <stdexcept>
#include <thread>

#include "runtime/os/files.hpp"
#include "runtime/os/output_file.hpp"
#include "runtime/os/process.hpp"
#include "sim/options/data_folder.hpp"
#include "sim/result/result_fields.hpp"
#include "sim/text/progress.hpp"
#include "workloads/recording/replay.hpp"

namespace etsim::sim {
namespace fs = std::filesystem;
namespace json = boost::json;
namespace {

std::string slurm(const std::vector<std::string>& command) {
  // These would hide the array from squeue.
  const runtime::Environment unfiltered{
      {"SQUEUE_ACCOUNT", {}}, {"SQUEUE_PARTITION", {}}, {"SQUEUE_QOS", {}}, {"SQUEUE_STATES", {}}};
  const runtime::ProcessResult result =
      runtime::run_process(command, {.environment = unfiltered, .input = ""});
  if (result.status != 0) {
    throw std::runtime_error(fmt::format("{} failed: {}", command[0],
                                         result.errors.substr(0, result.errors.find_last_not_of('\n') + 1)));
  }
  return result.output;
}

// Slurm expands each % in a file's name, unless the name has a backslash, which then escapes.
std::string as_pattern(const std::string& path) {
  const std::string special = path.find('\\') != std::string::npos ? "\\" : "%";
  return boost::replace_all_copy(path, special, special + special);
}

json::object plan_json(const Run& run) {
  json::array inputs;
  for (const Input& input : run.inputs)
    inputs.push_back(json::object{{"path", input.path}, {"sha256", input.sha256}});
  return {{"key", run.key},
          {"command", json::array(run.command.begin(), run.command.end())},
          {"inputs", inputs},
          {"afresh", run.afresh}};
}

Run read_run(const workloads::JsonField& field) {
  const auto exactly = [](const workloads::JsonField& text) { return std::string(text.value().as_string()); };
  Run run;
  run.key = field.at("key").text();
  run.afresh = field.at("afresh").boolean();
  for (const auto& word : fields::list_or_nothing(field, "command")) run.command.push_back(exactly(word));
  for (const auto& input : fields::list_or_nothing(field, "inputs")) {
    run.inputs.push_back({exactly(input.at("path")), input.at("sha256").text()});
  }
  return run;
}

std::optional<uint64_t> number_in(const char* variable) {
  const char* const value = std::getenv(variable);
  return value != nullptr ? parse_unsigned(value) : std::nullopt;
}

bool mentions(const std::exception& error, std::initializer_list<const char*> phrases) {
  return std::ranges::any_of(
      phrases, [&](const char* phrase) { return std::strstr(error.what(), phrase) != nullptr; });
}

// For commands that change nothing. A busy controller lets some time out.
std::string ask_slurm(std::vector<std::string> command, const std::string& clusters) {
  if (!clusters.empty()) command.insert(command.begin() + 1, "--clusters=" + clusters);
  for (unsigned seconds = 1;; seconds *= 2) {
    try {
      return slurm(command);
    } catch (const std::runtime_error& error) {
      if (seconds > 32 || !mentions(error, {"timed out", "Unable to contact"})) throw;
      std::this_thread::sleep_for(std::chrono::seconds(seconds));
    }
  }
}

// As sbatch finds them: in the environment, and then in any spelling of its option.
std::string clusters_of(const std::vector<std::string>& options) {
  std::string clusters;
  for (const char* variable : {"SLURM_CLUSTERS", "SBATCH_CLUSTERS"}) {
    if (const char* const value = std::getenv(variable)) clusters = value;
  }
  for (auto word = options.begin(); word != options.end(); ++word) {
    for (const std::string flag : {"-M", "--clusters", "--cluster"}) {
      const std::string joined = flag == "-M" ? flag : flag + '=';
      if (word->starts_with(joined)) clusters = word->substr(joined.size());
      if (*word == flag && word + 1 != options.end()) clusters = word[1];
    }
  }
  return clusters;
}

// sbatch takes only one of its three ways to ask for memory.
bool asks_for_memory(const std::vector<std::string>& options) {
  const auto is_memory = [](const std::string& word) {
    return word == "--mem" || word.starts_with("--mem=") || word.starts_with("--mem-per-");
  };
  return std::ranges::any_of(options, is_memory) ||
         std::ranges::any_of(std::array{"SBATCH_MEM_PER_NODE", "SBATCH_MEM_PER_CPU", "SBATCH_MEM_PER_GPU"},
                             [](const char* name) { return std::getenv(name) != nullptr; });
}

}  // namespace

SlurmArray::SlurmArray(const Cache& cache, const std::vector<Run>& all_runs, const Options& options)
    : cache_(cache), options_(options), clusters_(clusters_of(options.sbatch_options)) {
  std::vector<std::string> facts{fs::weakly_canonical(cache.section("slurm")), clusters_};
  for (const Run& run : all_runs) facts.push_back(run.key);
  name_ = "etsim-" + key_of(facts).substr(0, 16);
  folder_ = cache.section("slurm") / name_;
}

size_t SlurmArray::queued_tasks() const {
  std::istringstream lines(ask_slurm(
      {"squeue", "--me", "--all", "--array", "--noheader", "--format=%i", "--name=" + name_}, clusters_));
  size_t tasks = 0;
  for (std::string line; std::getline(lines, line);)
    tasks += !line.empty() && !line.starts_with("CLUSTER:") ? 1 : 0;
  return tasks;
}

size_t SlurmArray::largest_array() const {
  const std::string config = ask_slurm({"scontrol", "show", "config"},
                                       clusters_ == "all" ? "" : clusters_.substr(0, clusters_.find(',')));
  size_t tasks = SIZE_MAX;
  for (const char* key : {"MaxArraySize", "max_array_tasks"}) {
    if (const size_t at = config.find(key); at != std::string::npos)
      tasks = std::min<size_t>(tasks, std::stoul(config.substr(config.find('=', at) + 1)));
  }
  if (tasks == 0) throw std::runtime_error("this Slurm cluster allows no job arrays");
  return tasks;
}

// The longer it has waited the less often it asks, to spare a shared controller.
void SlurmArray::await() const {
  const Stopwatch stopwatch;
  ProgressLine progress;
  while (const size_t tasks = queued_tasks()) {
    progress.show(fmt::format("{} tasks of {} are still in the queue", tasks, name_));
    std::this_thread::sleep_for(
        std::chrono::duration<double>(std::clamp(stopwatch.seconds() / 10, 1.0, 60.0)));
  }
}

void SlurmArray::await_earlier() const {
  if (queued_tasks() == 0) return;
  fmt::print(stderr, "Waiting for {}, which an earlier sweep submitted\n", name_);
  await();
}

std::string SlurmArray::submit(const std::vector<Run>& runs, size_t tasks) const {
  // Where the cluster's arrays are too short, a task takes several runs in turn.
  std::vector<json::array> plans(tasks);
  uint64_t most_bytes = 0;
  for (size_t i = 0; i < runs.size(); ++i) {
    plans[i % plans.size()].push_back(plan_json(runs[i]));
    most_bytes = std::max(most_bytes, runs[i].host_bytes);
  }
  fs::remove_all(folder_);
  fs::create_directory(folder_);
  for (size_t task = 0; task < plans.size(); ++task) {
    const std::string text =
        json::serialize(json::object{{"cache", cache_.root().string()}, {"runs", plans[task]}});
    if (valid_utf8(text) != text) throw std::invalid_argument("--slurm needs paths in UTF-8");
    runtime::OutputFile(folder_ / fmt::format("{}.json", task)).write(text);
  }
  // Paths reach the task as arguments, so that no shell reads them.
  runtime::OutputFile(folder_ / "task.sh").write("#!/bin/sh\nexec \"$@\"\n");

  std::vector<std::string> command{"sbatch", "--parsable", "--chdir=" + folder_.string(),
                                   "--output=" + as_pattern(folder_ / "tasks.log"), "--open-mode=append"};
  if (!asks_for_memory(options_.sbatch_options)) {
    command.push_back(
        fmt::format("--mem={}M", (most_bytes + most_bytes / 4) >> 20));  // a margin over the estimate
  }
  command.insert(command.end(), options_.sbatch_options.begin(), options_.sbatch_options.end());
  command.insert(command.end(), {"--job-name=" + name_,
                                 fmt::format("--array=0-{}{}", plans.size() - 1,
                                             options_.jobs ? fmt::format("%{}", *options_.jobs) : ""),
                                 folder_ / "task.sh", this_program(), "sweep", "--task=" + folder_.string()});
  const std::string answer = slurm(command);
  return answer.substr(0, answer.find_first_of(";\n"));
}

Failures SlurmArray::simulate(const std::vector<Run>& runs) const {
  if (runs.empty()) return {};
  std::string job;
  // A limit on a user's jobs counts every task, and only a refusal tells of it.
  for (size_t tasks = std::min(runs.size(), largest_array());; tasks /= 2) {
    try {
      job = submit(runs, tasks);
      break;
    } catch (const std::runtime_error& error) {
      if (tasks == 1 || !mentions(error, {"MaxSubmit", "GrpSubmit", "job submit limit", "Invalid job array"}))
        throw;
    }
  }
  fmt::print(stderr, "Submitted job {} as {}; it goes on if this command is interrupted\n", job, name_);
  await();

  Failures failures;
  for (const Run& run : runs) {
    if (is_cached(cache_, run.key)) continue;
    const fs::path cause = folder_ / (run.key + ".failure");
    failures[run.key] = fs::exists(cause) ? runtime::read_file(cause, fields::kMaxResultBytes)
                                          : fmt::format("its task of job {} ended with no result; see {}",
                                                        job, printable((folder_ / "tasks.log").string()));
  }
  if (failures.empty()) fs::remove_all(folder_);
  return failures;
}

void time_launches_on_slurm(const Options& options) {
  constexpr uint32_t kUsualTasks = 8;
  if (!options.slurm) throw std::invalid_argument("--jobs and --sbatch require --slurm");
  if (options.mode.value_or("sampled") != "sampled" || options.no_cache)
    throw std::invalid_argument("--slurm shares out a sampled run's launches, through the cache");
  Options task = options;
  task.traces = {options.trace};
  if (task.references != Options::List{"none"}) task.references.clear();
  task.tune_vulkan = false;
  task.callgrind = task.log = task.timeline = task.vcd = std::nullopt;
  RunPlanner planner(task);
  const std::string kernels =
      options.kernels.value_or(planner.is_recording(0) ? workloads::kRecorded : kDefaultKernels);
  std::vector<Run> runs;
  for (uint32_t share = 0, shares = options.jobs.value_or(kUsualTasks); share < shares; ++share) {
    task.share = fmt::format("{}/{}", share, shares);
    runs.push_back(planner.plan(this_program(), 0, kernels, task));
  }
  const Cache cache(options.cache);
  const SlurmArray array(cache, runs, options);
  array.await_earlier();
  const Failures failures = array.simulate(runs);
  for (const Run& run : runs) fs::remove(cache.result(run.key));
  if (!failures.empty()) throw std::runtime_error(failures.begin()->second);
}

ExitStatus run_slurm_task(const fs::path& folder) {
  const std::optional<uint64_t> task = number_in("SLURM_ARRAY_TASK_ID");
  if (!task) throw std::invalid_argument("--task is for the tasks of an array that --slurm has submitted");
  const auto plan = workloads::JsonDocument::read(folder / fmt::format("{}.json", *task));
  const Cache cache(std::string(plan.root().at("cache").value().as_string()));
  ExitStatus status = kFine;
  for (const workloads::JsonField& field : fields::list_or_nothing(plan.root(), "runs")) {
    const Run run = read_run(field);
    try {
      if (!is_cached(cache, run.key)) simulate(cache, run, number_in("SLURM_CPUS_PER_TASK").value_or(1));
    } catch (const std::exception& error) {
      runtime::OutputFile(folder / (run.key + ".failure")).write(error.what());
      status = kBadInput;
    }
  }
  return status;
}

}  // namespace etsim::sim
