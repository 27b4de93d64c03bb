// A timeline in Chrome's trace event format, which Perfetto reads.
#include <fmt/format.h>

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <set>
#include <span>

#include "sim/profile/history_writer.hpp"
#include "sim/profile/profile.hpp"

namespace etsim::sim {
namespace json = boost::json;
namespace {

using soc::Cause;

struct Track {
  unsigned process;
  unsigned thread;
};

constexpr Track kLaunchTrack{1, 1};

// Each minion is a process and each hart a thread. Perfetto gives the number 0 a meaning of its own.
Track track_of(unsigned hart) { return {2 + hart / soc::kHartsPerMinion, 10'000 + hart}; }

bool ends_phase(const Step& step) {
  return step.cause == Cause::barrier || step.cause == Cause::cache_operation ||
         step.cause == Cause::tensor || step.cause == Cause::tensor_load || step.cause == Cause::firmware ||
         step.cause == Cause::finished;
}

// The innermost function that holds most of the instructions, or else the busiest real function.
std::string name_of_phase(std::span<const Step> steps, const runtime::CodeMap& code) {
  std::map<uint64_t, uint64_t> steps_at;
  for (const Step& step : steps) ++steps_at[step.pc];
  std::map<FunctionPath, uint64_t> steps_in;
  for (const auto& [pc, count] : steps_at) {
    for (FunctionPath path = code.at(pc).functions; !path.empty(); path.pop_back()) steps_in[path] += count;
  }
  const auto rank = [&](const auto& entry) {
    const auto& [path, count] = entry;
    const bool is_lambda = path.back() == "operator()";
    return std::pair(2 * count > steps.size() && !is_lambda ? path.size() : 0, count);
  };
  return std::ranges::max_element(steps_in, {}, rank)->first.back();
}

class Timeline final : public HistoryWriter {
 public:
  explicit Timeline(const soc::Config& config) : cycles_per_microsecond_(config.clock.minion_mhz) {
    name_track(kLaunchTrack, "simulated chip", "launches");
  }

  void add(const ObservedLaunch& launch) override {
    add_slice(kLaunchTrack, "firmware", "launch cost", launch.start - launch.launch_cycles,
              launch.launch_cycles, {});
    add_slice(kLaunchTrack, "launch", launch.name, launch.start, launch.cycles,
              {{"kernel", launch.code->kernel()}, {"limiter", name_of(launch.recording.path.limiter())}});
    add_loads(launch);
    for (const auto& [hart, history] : launch.recording.histories) {
      if (named_harts_.insert(hart).second) {
        const unsigned minion = hart / soc::kHartsPerMinion;
        name_track(track_of(hart),
                   fmt::format("shire {}, minion {}", minion / soc::kMinionsPerShire,
                               minion % soc::kMinionsPerShire),
                   fmt::format("hart {}", hart));
      }
      add_steps(track_of(hart), history.steps, launch);
      add_commands(track_of(hart), history.commands, launch);
      cut_short_ |= history.cut_short;
    }
  }

  std::string text() const override {
    return fmt::format(
        "{{\"displayTimeUnit\": \"ns\", \"otherData\": {{\"cut_short\": {}}}, \"traceEvents\": [\n{}\n]}}\n",
        cut_short_, fmt::join(events_, ",\n"));
  }

 private:
  static constexpr size_t kMostEvents = 100'000;  // after these, only launches are added

  bool has_room() {
    cut_short_ |= events_.size() >= kMostEvents;
    return events_.size() < kMostEvents;
  }

  void add_loads(const ObservedLaunch& launch) {
    uint64_t cycle = launch.start;
    const auto add_load = [&](const Load& load) {
      const std::string fields = fmt::format(R"("ph":"C","ts":{:.3f})", time_of(cycle));
      const double megabytes = 1.0 * load.dram_lines * soc::kLineBytes *
                               static_cast<double>(cycles_per_microsecond_) / kLoadInterval;
      add_event(kLaunchTrack, fields, "DRAM", {{"GB/s", megabytes / 1000}});
      add_event(kLaunchTrack, fields, "% busy, the busiest",
                {{"bank", std::ranges::max(load.banks)},
                 {"link", std::ranges::max(load.links)},
                 {"channel", std::ranges::max(load.channels)}});
      cycle += kLoadInterval;
    };
    for (const Load& load : launch.recording.loads) {
      if (!has_room()) break;
      add_load(load);
    }
    if (cycle != launch.start) add_load({});
  }

  void add_steps(Track track, std::span<const Step> steps, const ObservedLaunch& launch) {
    while (!steps.empty() && steps.front().cause != Cause::finished && has_room()) {
      const Step& first = steps.front();
      const bool waits = ends_phase(first);
      const size_t length = waits ? 1 : std::ranges::find_if(steps, ends_phase) - steps.begin();
      const std::span<const Step> part = steps.first(length);
      CauseCycles causes;
      for (const Step& step : part) causes[step.cause] += step.until - step.from;
      json::object details = to_json(causes);
      details["source"] = launch.code->at(first.pc).source();
      add_slice(track, waits ? "wait" : "phase",
                waits ? std::string(name_of(first.cause)) : name_of_phase(part, *launch.code),
                launch.start + first.from, causes.total(), std::move(details));
      steps = steps.subspan(length);
    }
  }

  void add_commands(Track track, std::span<const Command> commands, const ObservedLaunch& launch) {
    for (const Command& command : commands) {
      if (!has_room()) return;
      add_event(track,
                fmt::format(R"("ph":"i","s":"t","cat":"command","ts":{:.3f})",
                            time_of(launch.start + command.cycle)),
                command.name, {{"value", fmt::format("{:#x}", command.value)}});
    }
  }

  // Microseconds, rounded to the nanoseconds that Perfetto counts in, so that neighbours never overlap.
  double time_of(uint64_t cycle) const {
    const uint64_t nanoseconds = cycle * 1000 / cycles_per_microsecond_;
    return static_cast<double>(nanoseconds) / 1000;
  }

  void add_slice(Track track, std::string_view category, std::string_view name, uint64_t start,
                 uint64_t cycles, json::object details) {
    details["cycles"] = cycles;
    add_event(track,
              fmt::format(R"("ph":"X","cat":"{}","ts":{:.3f},"dur":{:.3f})", category, time_of(start),
                          time_of(start + cycles) - time_of(start)),
              name, details);
  }

  void name_track(Track track, std::string_view process, std::string_view thread) {
    add_event(track, R"("ph":"M")", "process_name", {{"name", process}});
    add_event(track, R"("ph":"M")", "thread_name", {{"name", thread}});
  }

  void add_event(Track track, std::string_view fields, std::string_view name, const json::object& details) {
    events_.push_back(fmt::format(R"({{{},"pid":{},"tid":{},"name":{},"args":{}}})", fields, track.process,
                                  track.thread, json::serialize(json::value(name)),
                                  json::serialize(details)));
  }

  uint64_t cycles_per_microsecond_;
  std::set<unsigned> named_harts_;
  std::vector<std::string> events_;
};

}  // namespace

std::unique_ptr<HistoryWriter> make_timeline(const soc::Config& config) {
  return std::make_unique<Timeline>(config);
}

}  // namespace etsim::sim
