#include "sim/batch/slurm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <boost/json/array.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <chrono>
#include <cstdlib>
#include <sstream>
#include <stdexcept>
#include <thread>

#include "runtime/os/files.hpp"
#include "runtime/os/process.hpp"
#include "sim/result/result_fields.hpp"
#include "sim/options/data_folder.hpp"
#include "runtime/os/output_file.hpp"
#include "sim/text/progress.hpp"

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

size_t largest_array() {
  std::istringstream config(slurm({"scontrol", "show", "config"}));
  size_t tasks = 0;
  for (std::string word; config >> word;) {
    if (word == "MaxArraySize" && config >> word >> tasks) break;
  }
  if (tasks == 0) throw std::runtime_error("this Slurm cluster allows no job arrays");
  return tasks;
}

json::object to_json(const Run& run) {
  json::array inputs;
  for (const Input& input : run.inputs)
    inputs.push_back(json::object{{"path", input.path}, {"sha256", input.sha256}});
  return {
      {"key", run.key}, {"command", json::array(run.command.begin(), run.command.end())}, {"inputs", inputs}};
}

Run read_run(const workloads::JsonField& field) {
  const auto exactly = [](const workloads::JsonField& text) { return std::string(text.value().as_string()); };
  Run run;
  run.key = field.at("key").text();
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

}  // namespace

SlurmArray::SlurmArray(const Cache& cache, const std::vector<Run>& all_runs) : cache_(cache) {
  std::vector<std::string> facts{fs::weakly_canonical(cache.section("slurm"))};
  for (const Run& run : all_runs) facts.push_back(run.key);
  name_ = "etsim-" + key_of(facts).substr(0, 16);
  folder_ = cache.section("slurm") / name_;
}

size_t SlurmArray::queued_tasks() const {
  return std::ranges::count(
      slurm({"squeue", "--me", "--all", "--array", "--noheader", "--format=%i", "--name=" + name_}), '\n');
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

std::string SlurmArray::submit(const std::vector<Run>& runs, const SweepOptions& options) const {
  // Where the cluster's arrays are too short, a task takes several runs in turn.
  std::vector<json::array> plans(std::min(runs.size(), largest_array()));
  uint64_t most_bytes = 0;
  for (size_t i = 0; i < runs.size(); ++i) {
    plans[i % plans.size()].push_back(to_json(runs[i]));
    most_bytes = std::max(most_bytes, runs[i].host_bytes);
  }
  fs::remove_all(folder_);
  fs::create_directory(folder_);
  for (size_t task = 0; task < plans.size(); ++task) {
    const std::string text =
        json::serialize(json::object{{"cache", cache_.root().string()}, {"runs", plans[task]}});
    if (valid_utf8(text) != text) throw std::invalid_argument("--slurm needs paths in UTF-8");
    OutputFile(folder_ / fmt::format("{}.json", task), {}).write(text);
  }
  // Paths reach the task as arguments, so that no shell reads them.
  OutputFile(folder_ / "task.sh", {}).write("#!/bin/sh\nexec \"$@\"\n");

  std::vector<std::string> command{
      "sbatch",
      "--parsable",
      "--chdir=" + folder_.string(),
      "--output=" + as_pattern(folder_ / "tasks.log"),
      "--open-mode=append",
      fmt::format("--mem={}M", (most_bytes + most_bytes / 4) >> 20)};  // a margin over the estimate
  command.insert(command.end(), options.sbatch_options.begin(), options.sbatch_options.end());
  command.insert(command.end(), {"--job-name=" + name_,
                                 fmt::format("--array=0-{}{}", plans.size() - 1,
                                             options.jobs ? fmt::format("%{}", *options.jobs) : ""),
                                 folder_ / "task.sh", this_program(), "sweep", "--task=" + folder_.string()});
  const std::string answer = slurm(command);
  return answer.substr(0, answer.find_first_of(";\n"));
}

Failures SlurmArray::simulate(const std::vector<Run>& runs, const SweepOptions& options) const {
  if (runs.empty()) return {};
  const std::string job = submit(runs, options);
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
      OutputFile(folder / (run.key + ".failure"), {}).write(error.what());
      status = kBadInput;
    }
  }
  return status;
}

}  // namespace etsim::sim
