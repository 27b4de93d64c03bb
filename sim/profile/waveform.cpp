// One minion as a value change dump (IEEE 1364). SystemC's own writer samples at SystemC's time steps, which
// here are whole windows, so it could not show single cycles.
#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "sim/profile/history_writer.hpp"

namespace etsim::sim {
namespace {

class Waveform final : public HistoryWriter {
 public:
  Waveform(unsigned minion, const soc::Config& config)
      : first_hart_(minion * soc::kHartsPerMinion), megahertz_(config.clock.minion_mhz) {
    text_ = fmt::format("$version etsim {} $end\n$comment simulated; cause:", ETSIM_VERSION);
    for (size_t i = 0; i < kCauses; ++i) text_ += fmt::format(" {}={}", i, soc::kCauseNames[i]);
    text_ += fmt::format(" $end\n$timescale 1ps $end\n$scope module minion{} $end\n", minion);
    for (unsigned thread = 0; thread < soc::kHartsPerMinion; ++thread) {
      text_ += fmt::format(
          "$scope module hart{0} $end\n$var wire 64 p{1} pc $end\n$var wire 1 i{1} issue $end\n"
          "$var wire 4 c{1} cause $end\n$upscope $end\n",
          first_hart_ + thread, thread);
    }
    text_ += "$upscope $end\n$enddefinitions $end\n";
  }

  void add(const ObservedLaunch& launch) override {
    if (cut_short_) return;
    struct Change {
      unsigned thread;
      const Step* step;
    };
    std::vector<Change> changes;
    uint32_t known_until = std::numeric_limits<uint32_t>::max();
    for (unsigned thread = 0; thread < soc::kHartsPerMinion; ++thread) {
      const HartHistory& history = launch.recording.histories.at(first_hart_ + thread);
      for (const Step& step : history.steps) changes.push_back({thread, &step});
      if (history.cut_short) known_until = std::min(known_until, history.steps.back().until);
    }
    std::ranges::stable_sort(changes, {}, [](const Change& change) { return change.step->from; });

    show_outside_kernel(launch.start - launch.launch_cycles, soc::Cause::firmware);
    for (const auto& [thread, step] : changes) {
      cut_short_ = step->from >= known_until || text_.size() >= kMostBytes;
      if (cut_short_) return;
      show(launch.start + step->from, thread, fmt::format("{:b}", step->pc), step->cause);
    }
    show_outside_kernel(launch.start + launch.cycles, soc::Cause::finished);
  }

  std::string text() const override { return cut_short_ ? text_ + "$comment cut short $end\n" : text_; }

 private:
  static constexpr size_t kMostBytes = size_t{64} << 20;

  void show_outside_kernel(uint64_t cycle, soc::Cause cause) {
    for (unsigned thread = 0; thread < soc::kHartsPerMinion; ++thread) show(cycle, thread, "x", cause);
  }

  void show(uint64_t cycle, unsigned thread, const std::string& pc, soc::Cause cause) {
    constexpr uint64_t kPicosecondsPerMicrosecond = 1'000'000;
    if (cycle_ != cycle) text_ += fmt::format("#{}\n", cycle * kPicosecondsPerMicrosecond / megahertz_);
    cycle_ = cycle;
    if (std::exchange(pcs_[thread], pc) != pc) text_ += fmt::format("b{} p{}\n", pc, thread);
    if (std::exchange(causes_[thread], cause) != cause) {
      text_ += fmt::format("{0:d}i{2}\nb{1:b} c{2}\n", cause == soc::Cause::issued,
                           static_cast<unsigned>(cause), thread);
    }
  }

  unsigned first_hart_;
  uint64_t megahertz_;
  std::string text_;
  std::optional<uint64_t> cycle_;
  std::array<std::string, soc::kHartsPerMinion> pcs_;
  std::array<std::optional<soc::Cause>, soc::kHartsPerMinion> causes_;
};

}  // namespace

std::unique_ptr<HistoryWriter> make_waveform(unsigned minion, const soc::Config& config) {
  return std::make_unique<Waveform>(minion, config);
}

}  // namespace etsim::sim
