#include "runtime/launch/launcher.hpp"

#include <algorithm>

#include "runtime/launch/last_store.hpp"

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
  append(sum.traces, part.device.traces);
  sum.returns = part.device.returns;
  sum.findings = part.device.findings;
  whole.name = part.name;
  whole.failure = part.failure;
  whole.last_store = part.last_store;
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

// Records last until the run ends. A host has had each hart's details by the next launch.
void Launcher::keep_within_bounds(LaunchReport& report) {
  constexpr uint64_t kMostTraceBytes = 64 << 20;
  if (!records_.empty()) records_.back().device.failed_harts = std::vector<soc::FailedHart>();
  for (; trace_bytes_ > kMostTraceBytes; ++first_with_traces_) {
    for (soc::HartTrace& trace : records_[first_with_traces_].device.traces) {
      trace_bytes_ -= std::exchange(trace.entries, {}).size();
      trace.overflowed = true;
    }
  }
  for (const soc::HartTrace& trace : report.traces) trace_bytes_ += trace.entries.size();
}

const LaunchRecord& Launcher::launch(LaunchRequest request) {
  LaunchOptions options{.shire_mask = request.shire_mask,
                        .minion_mask = request.minion_mask,
                        .max_cycles = options_.max_cycles.value_or(
                            std::min(soc::kDefaultMaxCycles * request.phases, soc::kLargestMaxCycles)),
                        .timed = options_.mode != Mode::untimed,
                        .poll = request.poll,
                        .warms_l3 = false,
                        .firmware = request.firmware};
  WatchedLaunch watched{device_,          request.file->elf,  request.kernel,
                        request.name,     request.file->name, request.tensors,
                        request.operands, request.shire_mask, request.minion_mask,
                        options.timed,    request.continues};
  watched.stacks = request.firmware.stacks;
  if (options_.watcher != nullptr && options_.watcher->wants_repeats())
    options.afterwards = std::bind_front(&LaunchWatcher::reconsider, options_.watcher, std::cref(watched));
  watched.rehearse = [&](soc::LaunchObserver* observer) {
    options.afterwards = nullptr;
    options.observer = observer;
    options.poll = nullptr;
    device_.launch(request.kernel, request.arguments, options);
  };
  device_.prepare_launch(request.arguments, options);
  Sampler::Outcome outcome{.sample = {options.timed}};
  auto& [report, changes, sample, simulated] = outcome;
  if (sampler_) {
    outcome = sampler_->launch(request, options, watched);
  } else {
    if (request.needs_changes || request.validate || has_log()) options.changes = &changes;
    options.may_be_repeated = options.timed && request.validate;
    if (options_.watcher != nullptr && options.timed)
      options.observer = options_.watcher->launch_starts(watched);
    soc::Trail trail;
    if (request.used_lines != nullptr) options.trail = &trail;
    report = device_.launch(request.kernel, request.arguments, options);
    if (request.used_lines != nullptr) {
      *request.used_lines = std::move(trail.lines);
      device_.spend(report.launch_cycles + report.cycles);
    }
  }
  const soc::AddressRange stacks = device_.stack_range(request.firmware.stacks);
  std::erase_if(changes, [&](const soc::ChangedLine& line) { return stacks.contains(line.address); });
  if (request.identify) request.identify(request, changes);
  watched.name = request.name;
  watched.work = request.work.get();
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
  // A program goes on after a wrong result, and its later ones mostly follow from the first.
  if (record.wrong_address && traced_kernels_.insert(request.file->name).second) {
    if (sampler_) sampler_->set_l3_as_before();
    find_last_store(device_, request, options, changes, record);
  }
  if (sampler_) sampler_->end_launch();
  keep_within_bounds(record.device);
  for (PhaseRecord& phase : record.phases) {
    phase.timed = sample.timed;
    phase.shortened = sample.shortened;
  }
  request.continues ? join(records_.back(), record) : records_.push_back(std::move(record));
  if (has_log()) options_.log->launched(device_, request, records_.back(), changes);
  return records_.back();
}

}  // namespace etsim::runtime
