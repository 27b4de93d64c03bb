#include "runtime/launch/shortening.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "runtime/os/packing.hpp"
#include "soc/timing/observer.hpp"

namespace etsim::runtime {
namespace {

constexpr double kTimedPart = 0.08;
constexpr double kLeastLoad = 0.9;
constexpr double kWidestSpread = 0.04;  // of the intervals' rates around their mean
constexpr double kWidestLag = 0.15;     // of the instructions behind the lines

// The lines that DRAM has moved as each of five intervals ends. The first holds the launch's start.
class DramPace final : public LaunchWatcher, public soc::LaunchObserver {
 public:
  struct Mark {
    double cycle = 0;
    double lines = 0;

    void serialize(auto& archive) { archive(cycle, lines); }
  };

  static constexpr size_t kMarks = 5;

  DramPace(uint64_t cycles, double write_cost) : interval_(cycles / kMarks), write_cost_(write_cost) {}

  soc::LaunchObserver* launch_starts(const WatchedLaunch& /*launch*/) override { return this; }
  std::optional<std::string> settings() const override { return "pace"; }
  std::string take_notes() override { return pack(marks); }
  void recall(std::string notes) override { unpack(std::move(notes), marks); }
  void launch_ended(const WatchedLaunch& /*launch*/, const LaunchReport& /*report*/) override {}

  soc::ShireObserver* shire(unsigned /*id*/) override { return nullptr; }
  void dram_used(unsigned /*channel*/, bool write, uint32_t /*cycles*/) override {
    lines_ += write ? write_cost_ : 1;
  }
  void window_ended(uint32_t cycle) override {
    if (marks.size() < kMarks && cycle >= (marks.size() + 1) * interval_)
      marks.push_back({double(cycle), lines_});
  }

  std::vector<Mark> marks;

 private:
  uint64_t interval_;
  double write_cost_;
  double lines_ = 0;
};

double rate_between(DramPace::Mark from, DramPace::Mark to) {
  return (to.lines - from.lines) / (to.cycle - from.cycle);
}

}  // namespace

std::optional<LaunchReport> time_its_start(Trials& trials, Trial& untimed, const Footprint& footprint,
                                           const L3History& history, const WatchedLaunch& watched,
                                           uint64_t max_cycles) {
  const L3History::Warmth warmth = history.warmth(footprint);
  const bool only_streams = 32 * (footprint.written_lines + warmth.lines) < footprint.lines;
  if (footprint.lines < kShortestShortened * history.capacity() || !only_streams) return std::nullopt;

  // It pushes all that is dirty out of the L3, the firmware's lines too.
  const soc::Config& config = watched.device.config();
  const uint64_t of_firmware =
      uint64_t{config.host.firmware_lines} * soc::kHartsPerShire * std::popcount(watched.shire_mask);
  const double write_cost = config.dram.cost_of_write();
  const double lines =
      static_cast<double>(footprint.lines) +
      write_cost * static_cast<double>(footprint.written_lines + warmth.dirty_lines + of_firmware);
  const double peak = config.peak_dram_lines_per_cycle();
  const auto cycles = static_cast<uint64_t>(kTimedPart * lines / peak);
  if (cycles >= max_cycles) return std::nullopt;
  DramPace pace(cycles, write_cost);
  const Trial first_part = trials.timed(untimed, footprint, history, &pace, watched, cycles);
  const LaunchReport& start = first_part.report;
  if (pace.marks.size() < DramPace::kMarks || start.succeeded() || !first_part.has_no_fault())
    return std::nullopt;

  const double rate = rate_between(pace.marks.front(), pace.marks.back());
  if (rate < kLeastLoad * peak) return std::nullopt;
  for (size_t i = 1; i < DramPace::kMarks; ++i) {
    if (std::abs(rate_between(pace.marks[i - 1], pace.marks[i]) / rate - 1) > kWidestSpread)
      return std::nullopt;
  }
  // Else it reads its lines twice, computes after it has read them, or leaves the end to a few harts.
  const double part = pace.marks.back().lines / lines;
  for (const auto count : {&LaunchReport::instructions, &LaunchReport::most_instructions}) {
    const double done = static_cast<double>(start.*count) / static_cast<double>(untimed.report.*count);
    if (done < (1 - kWidestLag) * part) return std::nullopt;
  }
  LaunchReport whole = untimed.report;
  whole.cycles = static_cast<uint64_t>(pace.marks.back().cycle + (lines - pace.marks.back().lines) / rate);
  whole.counters = start.counters.times(1 / part);
  return whole.cycles < max_cycles ? std::optional(whole) : std::nullopt;
}

}  // namespace etsim::runtime
