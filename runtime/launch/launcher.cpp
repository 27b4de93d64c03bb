#include "runtime/launch/launcher.hpp"

#include <algorithm>

namespace etsim::runtime {

// Runs it untimed, and credits it the cycles of one that did the same work. If none did, it is undone.
bool Launcher::take_sample(const LaunchRequest& request, LaunchOptions options, LaunchReport& report) {
  options.timed = false;
  options.warms_l3 = [this](const soc::LaunchResult& result) {
    return sampler_.find_stand_in(result.instructions) != nullptr;
  };
  report = device_.launch(request.kernel, request.arguments, options);
  if (const LaunchReport* stand_in = sampler_.find_stand_in(report.instructions)) {
    report.cycles = stand_in->cycles;
    report.counters = stand_in->counters;
    return true;
  }
  if (report.succeeded()) swap_with_memory(*options.changes, device_);
  return !report.succeeded();
}

const LaunchRecord& Launcher::launch(LaunchRequest request) {
  LaunchOptions options{.shire_mask = request.shire_mask,
                        .minion_mask = request.minion_mask,
                        .max_cycles = options_.max_cycles.value_or(
                            std::min(soc::kDefaultMaxCycles * request.phases, soc::kLargestMaxCycles))};
  LaunchReport report;
  const bool samples = options_.mode == Mode::sampled && request.signature;
  const bool repeats = samples && !sampler_.must_time(request.signature());
  Changes changes;
  if (repeats || request.needs_changes || has_log()) options.changes = &changes;
  const bool has_run = repeats && take_sample(request, options, report);
  options.timed = options_.mode != Mode::untimed && !has_run;

  WatchedLaunch watched{
      device_,         request.file->elf, request.kernel,     request.name,        request.file->name,
      request.tensors, request.operands,  request.shire_mask, request.minion_mask, options.timed};
  if (!has_run) {
    const auto untimed_instructions = repeats ? std::optional(report.instructions) : std::nullopt;
    options.poll = request.poll;
    if (options_.watcher != nullptr && options.timed)
      options.observer = options_.watcher->launch_starts(watched);
    report = device_.launch(request.kernel, request.arguments, options);
    if (samples) sampler_.add_timed(report, untimed_instructions);
  }
  std::erase_if(changes, [&](const soc::ChangedLine& line) { return request.prints.contains(line.address); });
  if (request.identify) request.identify(request, changes);
  watched.name = request.name;
  if (options_.watcher != nullptr) options_.watcher->launch_ended(watched, report);
  for (soc::Finding& finding : report.findings) finding.pc = request.kernel.link_address(finding.pc);
  const LaunchRecord& record = records_.emplace_back(LaunchRecord{
      request.validate ? request.validate(report, changes) : Validation(), request.name, request.file->name,
      request.file, request.nodes, request.fallback, options.timed, report, request.work});
  if (has_log()) options_.log->launched(device_, request, record, changes);
  return record;
}

}  // namespace etsim::runtime
