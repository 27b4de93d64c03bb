#include "runtime/launch/trials.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <boost/icl/interval_set.hpp>
#include <cstring>

#include "runtime/os/packing.hpp"

namespace etsim::soc {

void serialize(auto& archive, AddressRange& range) { archive(range.begin, range.end); }
void serialize(auto& archive, LineRun& run) { archive(run.begin, run.end, run.written); }
void serialize(auto& archive, ChangedLine& line) { archive(cereal::binary_data(&line, sizeof line)); }
void serialize(auto& archive, HartTrace& trace) { archive(trace.hart, trace.entries, trace.overflowed); }
void serialize(auto& archive, Finding& found) {
  archive(found.kind, found.message, found.hart, found.hart_count, found.pc);
}

}  // namespace etsim::soc

namespace etsim::runtime {

// Undone, so that its changes hold what it writes.
void serialize(auto& archive, Trial& trial) {
  LaunchReport& report = trial.report;
  archive(report.cycles, report.instructions, report.most_instructions, report.returns, report.findings,
          report.counters.values, report.launch_cycles, report.traces, trial.changes, trial.trail.pages,
          trial.trail.lines);
}

namespace {

enum EntryKind : uint8_t { kPagesEntry, kUntimedEntry, kTimedEntry };

std::vector<soc::AddressRange> pages_beyond(std::span<const soc::AddressRange> pages,
                                            std::span<const soc::AddressRange> known) {
  using Interval = boost::icl::interval<uint64_t>;
  boost::icl::interval_set<uint64_t> rest;
  for (const soc::AddressRange range : pages) rest += Interval::right_open(range.begin, range.end);
  for (const soc::AddressRange range : known) rest -= Interval::right_open(range.begin, range.end);
  std::vector<soc::AddressRange> ranges;
  for (const auto& part : rest) ranges.push_back({part.lower(), part.upper()});
  return ranges;
}

bool is_host_pointer(uint64_t word) {
  unsigned char is_resident = 0;
  return word >= soc::kDramBase + soc::kDramBytes &&
         mincore(reinterpret_cast<void*>(word - word % getpagesize()), 1, &is_resident) == 0;
}

// A kernel can tell only which of them are equal.
void number_host_pointers(std::span<std::byte> arguments) {
  constexpr uint64_t kFirstNumber = 0x7057'0000'0000'0000;
  std::map<uint64_t, uint64_t> numbers;
  for (size_t at = 0; at + sizeof(uint64_t) <= arguments.size(); at += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, &arguments[at], sizeof word);
    if (!is_host_pointer(word)) continue;
    word = numbers.emplace(word, kFirstNumber + numbers.size()).first->second;
    std::memcpy(&arguments[at], &word, sizeof word);
  }
}

// What a checker knows of the memory that the launch uses.
Digest layout_of(const WatchedLaunch& launch, std::span<const soc::AddressRange> pages) {
  Facts facts(launch.elf.extent().begin, launch.elf.extent().end, launch.operands.size());
  for (const auto tensors : {launch.operands, launch.tensors}) {
    for (const PlacedTensor& tensor : tensors)
      facts.add(tensor.name, tensor.range.begin, tensor.range.end, tensor.has_contents, tensor.in_place);
  }
  const std::map<uint64_t, uint64_t>& blocks = launch.device.blocks();
  for (const soc::AddressRange range : pages) {
    auto block = blocks.upper_bound(range.begin);
    if (block != blocks.begin()) --block;
    for (; block != blocks.end() && block->first < range.end; ++block) {
      if (block->second > range.begin) facts.add(block->first, block->second);
    }
  }
  for (const soc::AddressRange range : launch.used_scratchpads.value_or(std::span<const soc::AddressRange>()))
    facts.add(range.begin, range.end);
  return facts.digest();
}

}  // namespace

Digest firmware_digest(const soc::FirmwareOptions& options) {
  const auto& [stacks, tracing, evicts_l3] = options;
  return Facts(stacks.top, stacks.bytes, tracing.shires, tracing.harts, tracing.events, tracing.filters,
               evicts_l3)
      .digest();
}

bool Trial::has_no_fault() const {
  return std::ranges::all_of(report.findings,
                             [](const soc::Finding& finding) { return finding.kind == soc::kCycleLimit; });
}

void Trial::swap(Device& device) {
  device.swap(changes);
  device.swap_scratchpads(trail);
}

Trials::Trials(Device& device, const SamplingOptions& sampling, const LaunchRequest& request,
               const LaunchOptions& options)
    : device_(device), sampling_(sampling), request_(request), options_(options) {
  std::ranges::fill(device.pages(device.argument_range()), std::byte{});
  device.prepare_launch(request.arguments, options);
}

Digest Trials::key() {
  if (key_) return *key_;
  arguments_.assign(request_.arguments.begin(), request_.arguments.end());
  if (sampling_.has_host_pointers) number_host_pointers(arguments_);
  const LoadedKernel& kernel = request_.kernel;
  return key_.emplace(Facts(sampling_.simulator, kernel.code.begin, kernel.entry, kernel.displacement,
                            device_.bytes(kernel.code.begin, kernel.code.size()), device_.argument_block(),
                            arguments_, request_.shire_mask, request_.minion_mask, options_.max_cycles,
                            firmware_digest(request_.firmware))
                          .digest());
}

std::optional<Digest> Trials::digest_of_pages(std::span<const soc::AddressRange> pages) {
  std::optional<Facts> facts(key());
  device_.prepare_launch(arguments_, options_);
  try {
    for (const soc::AddressRange range : pages) {
      facts->add(range.begin, range.end);
      if (!range.contains(soc::kEnvironmentAddress)) {
        facts->add(device_.pages(range));
        continue;
      }
      // The firmware has yet to write this launch's environment.
      const std::span<const std::byte> bytes = device_.pages(range);
      const uint64_t environment = soc::kEnvironmentAddress - range.begin;
      facts->add(bytes.first(environment), bytes.subspan(environment + soc::kEnvironmentBytes));
    }
  } catch (const std::out_of_range&) {
    facts.reset();
  }
  device_.prepare_launch(request_.arguments, options_);
  return facts ? std::optional(facts->digest()) : std::nullopt;
}

Trial Trials::run(bool timed, soc::LaunchObserver* observer, std::optional<uint64_t> max_cycles) {
  Trial trial;
  LaunchOptions options = options_;
  options.timed = timed;
  options.max_cycles = max_cycles.value_or(options.max_cycles);
  options.observer = observer;
  options.changes = &trial.changes;
  options.trail = &trial.trail;
  trial.report = device_.launch(request_.kernel, request_.arguments, options);
  simulated_ = true;
  return trial;
}

// Which pages it uses is known only once it has run, so one entry lists them, and their contents lead to
// another.
Trial Trials::untimed() {
  EntryCache* const cache = sampling_.cache;
  if (cache == nullptr || !sampling_.independent) return run(false);
  const Digest list = Facts(kPagesEntry, key()).digest();
  Trial trial;
  if (std::optional<std::string> listed = cache->find(list)) {
    unpack(std::move(*listed), trial.trail.pages);
    inputs_ = digest_of_pages(trial.trail.pages);
  }
  if (auto found = inputs_ ? cache->find(Facts(kUntimedEntry, *inputs_).digest()) : std::nullopt) {
    unpack(std::move(*found), trial);
  } else {
    trial = run(false);
    if (!trial.is_repeatable()) return trial;
    trial.swap(device_);
    inputs_ = digest_of_pages(trial.trail.pages);
    cache->keep(list, pack(trial.trail.pages));
    cache->keep(Facts(kUntimedEntry, inputs_.value_or(Digest())).digest(), pack(trial));
  }
  trial.swap(device_);
  return trial;
}

Trial Trials::timed(Trial& untimed, const Footprint& footprint, const L3History& history,
                    LaunchWatcher* watcher, const WatchedLaunch& watched, uint64_t max_cycles) {
  const std::optional<std::string> settings = watcher != nullptr ? watcher->settings() : "";
  EntryCache* const cache = settings ? sampling_.cache : nullptr;
  Digest entry{};
  Trial trial;
  if (cache != nullptr && settings) {
    if (!inputs_) inputs_ = digest_of_pages(untimed.trail.pages);
    entry = Facts(kTimedEntry, inputs_.value_or(Digest()), history.digest(footprint), max_cycles, *settings,
                  settings->empty() ? Digest() : layout_of(watched, untimed.trail.pages))
                .digest();
    // With caches it may use further pages, as by a prefetch.
    if (std::optional<std::string> found = cache->find(entry)) {
      std::optional<Digest> further;
      std::string notes;
      unpack(std::move(*found), trial, further, notes);
      if (further == digest_of_pages(trial.trail.pages)) {
        if (watcher != nullptr) watcher->recall(std::move(notes));
        return trial;
      }
    }
  }

  if (history.is_repeat(footprint) && untimed.trail.last_traffic.empty())
    (untimed = run(false)).swap(device_);
  device_.set_l3(history.traffic(footprint, untimed.trail.last_traffic));
  trial = run(true, watcher != nullptr ? watcher->launch_starts(watched) : nullptr, max_cycles);
  trial.swap(device_);
  trial.trail = {.pages = pages_beyond(trial.trail.pages, untimed.trail.pages)};
  if (cache != nullptr && trial.has_no_fault() && !trial.report.read_a_counter && !trial.report.strayed)
    cache->keep(entry, pack(trial, digest_of_pages(trial.trail.pages),
                            watcher != nullptr ? watcher->take_notes() : ""));
  return trial;
}

}  // namespace etsim::runtime
