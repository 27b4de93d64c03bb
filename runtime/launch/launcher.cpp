#include "runtime/launch/launcher.hpp"

#include <algorithm>

namespace etsim::runtime {
namespace {

template <class List>
void append(List& list, const List& more) {
  list.insert(list.end(), more.begin(), more.end());
}

// Phases have no counters of their own, so untimed ones are credited the launch's rate so far.
void join(LaunchRecord& whole, const LaunchRecord& part) {
  LaunchReport& sum = whole.device;
  uint64_t credited = 0;
  for (const PhaseRecord& phase : part.phases) credited += part.device.cycles == 0 ? phase.cycles : 0;
  sum.counters += part.device.counters;
  sum.counters += sum.counters.times(static_cast<double>(credited) /
                                     static_cast<double>(std::max<uint64_t>(sum.cycles, 1)));
  sum.cycles += part.device.cycles + credited;
  sum.instructions += part.device.instructions;
  sum.returns = part.device.returns;
  sum.findings = part.device.findings;
  whole.name = part.name;
  whole.failure = part.failure;
  whole.timed |= part.timed;
  whole.shortened |= part.shortened;
  whole.simulated |= part.simulated;
  whole.timed_instructions += part.timed_instructions;
  append(whole.nodes, part.nodes);
  append(whole.phases, part.phases);
  append(whole.results, part.results);
  for (size_t path = 0; path < part.checks.size(); ++path) whole.checks.at(path) += part.checks[path];
}

}  // namespace

Launcher::Launcher(Device& device, const LauncherOptions& options) : device_(device), options_(options) {
  if (options.mode == Mode::sampled) sampler_.emplace(device, options.sampling, options.watcher);
}

const LaunchRecord& Launcher::launch(LaunchRequest request) {
  LaunchOptions options{.shire_mask = request.shire_mask,
                        .minion_mask = request.minion_mask,
                        .max_cycles = options_.max_cycles.value_or(
                            std::min(soc::kDefaultMaxCycles * request.phases, soc::kLargestMaxCycles)),
                        .timed = options_.mode != Mode::untimed,
                        .poll = request.poll,
                        .warms_l3 = false};
  WatchedLaunch watched{device_,          request.file->elf,  request.kernel,
                        request.name,     request.file->name, request.tensors,
                        request.operands, request.shire_mask, request.minion_mask,
                        options.timed,    request.continues};
  Sampler::Outcome outcome{.sample = {options.timed}};
  auto& [report, changes, sample, simulated] = outcome;
  if (sampler_) {
    outcome = sampler_->launch(request, options, watched);
  } else {
    if (request.needs_changes || has_log()) options.changes = &changes;
    if (options_.watcher != nullptr && options.timed)
      options.observer = options_.watcher->launch_starts(watched);
    report = device_.launch(request.kernel, request.arguments, options);
  }
  std::erase_if(changes, [&](const soc::ChangedLine& line) { return request.prints.contains(line.address); });
  if (request.identify) request.identify(request, changes);
  watched.name = request.name;
  watched.timed = sample.timed;
  if (options_.watcher != nullptr) options_.watcher->launch_ended(watched, report);
  for (soc::Finding& finding : report.findings) finding.pc = request.kernel.link_address(finding.pc);
  LaunchRecord record{request.validate ? request.validate(report, changes) : Validation(),
                      sample,
                      request.name,
                      request.file->name,
                      request.file,
                      request.nodes,
                      request.fallback,
                      report,
                      request.work,
                      sample.timed ? report.instructions : 0,
                      simulated};
  for (PhaseRecord& phase : record.phases) {
    phase.timed = sample.timed;
    phase.shortened = sample.shortened;
  }
  request.continues ? join(records_.back(), record) : records_.push_back(std::move(record));
  if (has_log()) options_.log->launched(device_, request, records_.back(), changes);
  return records_.back();
}

}  // namespace etsim::runtime
