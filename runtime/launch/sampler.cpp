#include "runtime/launch/sampler.hpp"

#include <algorithm>

#include "runtime/launch/shortening.hpp"

namespace etsim::runtime {
namespace {

// Below this a second sample costs little, and cold code shows in the cycles.
constexpr uint64_t kFewInstructions = 2'000'000;
constexpr unsigned kSecondSamples = 6;

Digest signature_of(const LaunchRequest& request, Device& device) {
  if (request.signature) return *request.signature;
  const bool is_known =
      request.work && !request.work->empty() && std::ranges::none_of(*request.work, &WorkStep::empty);
  if (!is_known) return digest_of(request.arguments);
  Facts facts;
  const bool has_indices =
      request.work->size() > 1 || request.work->front().back().op != "ROPE";  // only positions
  for (const Operand& operand : operands_of(*request.work)) {
    facts.add(operand.type, operand.op, operand.address % soc::kLineBytes,
              std::as_bytes(std::span(operand.ne)), std::as_bytes(std::span(operand.nb)),
              std::as_bytes(std::span(operand.parameters)));
    // Indices steer the work. A mask does too, and shows in the number of instructions.
    if (has_indices && operand.role == Operand::Role::source &&
        (operand.type == "I32" || operand.type == "I64"))
      facts.add(device.bytes(operand.address, operand.range().size()));
  }
  return facts.digest();
}

// Branches on the data move a count a little.
bool are_close(uint64_t a, uint64_t b) {
  constexpr uint64_t kParts = 200;
  return std::max(a, b) - std::min(a, b) <= std::min(a, b) / kParts;
}

}  // namespace

Sampler::Sampler(Device& device, const SamplingOptions& options, LaunchWatcher* watcher)
    : device_(device), options_(options), watcher_(watcher), history_(device.config()) {
  device.take_over_l3(std::bind_front(&L3History::add_copy, &history_));
}

Sampler::Kind& Sampler::kind_of(const LaunchRequest& request, const Digest& signature,
                                const Footprint& footprint, uint64_t instructions) {
  constexpr uint64_t kDegrees = 8;
  const L3History::Warmth warmth = history_.warmth(footprint);
  const uint64_t degree =
      (kDegrees * warmth.lines + footprint.lines / 2) / std::max<uint64_t>(footprint.lines, 1);
  std::vector<Kind>& alike =
      kinds_[Facts(signature, reinterpret_cast<uintptr_t>(request.file.get()), request.shire_mask,
                   request.minion_mask, firmware_digest(request.firmware), degree, warmth.is_crowded,
                   warmth.has_code && instructions < kFewInstructions)
                 .digest()];
  const auto found = std::find_if(alike.rbegin(), alike.rend(), [&](const Kind& kind) {
    return are_close(kind.instructions, instructions) && are_close(kind.lines, footprint.lines);
  });
  return found != alike.rend() ? *found
                               : alike.emplace_back(Kind{++last_kind_, instructions, footprint.lines});
}

// Second samples measure the error bar.
bool Sampler::wants_a_sample(const Kind& kind) const {
  const unsigned most = kind.instructions < kFewInstructions ? kSecondSamples : 1;
  return kind.samples == 0 || (kind.samples == 1 && !kind.shortened && second_samples_ < most);
}

void Sampler::find_used_scratchpads(const soc::Trail& trail) {
  used_scratchpads_.clear();
  for (const soc::AddressRange range : trail.pages) {
    for (auto page = scratchpad_pages_.lower_bound(range.begin);
         page != scratchpad_pages_.end() && *page < range.end; ++page)
      used_scratchpads_.push_back({*page, *page + soc::kPageBytes});
  }
}

void Sampler::time_alone(Trials& trials, Trial& trial, const Footprint& footprint,
                         const WatchedLaunch& watched) {
  trial.swap(device_);
  device_.set_l3(history_.traffic(footprint, trial.trail.last_traffic));
  const auto has_trap = [](const LaunchReport& report) {
    return std::ranges::count(report.failed_harts, soc::FailedHart::trapped, &soc::FailedHart::way) != 0;
  };
  const LaunchReport untimed = trial.report;
  trial = trials.run(true, watcher_ != nullptr ? watcher_->launch_starts(watched) : nullptr);
  // The timed chip stops at once. On a card the other harts go on for a while, as they do without time.
  if (has_trap(untimed) && has_trap(trial.report)) trial.report.failed_harts = untimed.failed_harts;
}

void Sampler::sample(Kind& kind, Trials& trials, Trial& trial, const Footprint& footprint,
                     const LaunchRequest& request, const WatchedLaunch& watched, uint64_t max_cycles) {
  second_samples_ += ++kind.samples == 2 ? 1 : 0;
  // The results of a shortened launch have not been through caches, so its kernel's must have been before.
  const bool may_shorten =
      !timed_to_the_end_.insert(request.file.get()).second && kind.samples == 1 && !is_insisted_on(watched);
  if (kind.number % options_.shares != options_.share) return;
  trial.swap(device_);
  if (const auto estimate = may_shorten
                                ? time_its_start(trials, trial, footprint, history_, watched, max_cycles)
                                : std::nullopt) {
    kind.shortened = true;
    trial.report = *estimate;
  } else {
    Trial timed = trials.timed(trial, footprint, history_, watcher_, watched, max_cycles);
    trial.report = std::move(timed.report);
    trial.changes = std::move(timed.changes);
  }
  trial.swap(device_);
  kind.cycles += trial.report.cycles;
  kind.counters = trial.report.counters;
}

Sampler::Outcome Sampler::launch(const LaunchRequest& request, const LaunchOptions& options,
                                 WatchedLaunch& watched) {
  Trials trials(device_, options_, request, options);
  const Digest signature = signature_of(request, device_);
  if (request.firmware.evicts_l3 && static_cast<uint32_t>(request.shire_mask) == ~0U) history_.clear();
  Trial trial;
  if (request.timing != Timing::always)
    trial = request.timing == Timing::never ? trials.run(false) : trials.untimed();
  const Footprint& footprint = footprint_.emplace(trial.trail, request.kernel, device_);
  find_used_scratchpads(trial.trail);
  if (request.used_lines != nullptr) *request.used_lines = trial.trail.lines;
  watched.used_scratchpads = used_scratchpads_;

  Sample sampled{.timed = false};
  // A launch that fails without time, or that reads the time, gets the last word from the timed chip.
  if (request.timing == Timing::always || (request.timing == Timing::by_kind && !trial.is_repeatable())) {
    time_alone(trials, trial, footprint, watched);
    timed_to_the_end_.insert(request.file.get());
    sampled = {.kind = ++last_kind_};
  } else if (request.timing == Timing::by_kind) {
    Kind& kind = kind_of(request, signature, footprint, trial.report.instructions);
    if (wants_a_sample(kind) || is_insisted_on(watched)) {
      sample(kind, trials, trial, footprint, request, watched, options.max_cycles);
      sampled.timed = trial.report.cycles != 0 && !kind.shortened;
    } else {
      trial.report.cycles = kind.cycles / kind.samples;
      trial.report.counters = kind.counters;
    }
    sampled.shortened = kind.shortened;
    sampled.kind = kind.number;
  }

  if (options_.independent) {
    device_.swap_scratchpads(trial.trail);
  } else {
    for (const soc::Trail::SavedPage& page : trial.trail.scratchpads) scratchpad_pages_.insert(page.address);
  }
  device_.spend(trial.report.launch_cycles + trial.report.cycles);
  return {std::move(trial.report), std::move(trial.changes), sampled, trials.simulated()};
}

}  // namespace etsim::runtime
