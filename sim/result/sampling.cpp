#include "sim/result/sampling.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "runtime/launch/shortening.hpp"
#include "sim/text/text_table.hpp"

namespace etsim::sim {

// Each kind that was timed twice gives a deviation for the root of its cycles, and their mean is taken to
// hold for all. Repeats cannot show a bias in the L3 that they all start with, so that has a term of its own.
Sampling::Sampling(std::span<const runtime::LaunchRecord> launches) {
  constexpr double kBias = 0.02;  // fitted to the shipped traces
  struct Kind {
    std::vector<double> samples;
    double credited = 0;
  };
  std::map<uint32_t, Kind> by_number;
  double of_shortened = 0;
  double after_the_first = 0;
  const auto add = [&](const runtime::Sample& sample, uint64_t its_cycles) {
    Kind& kind = by_number[sample.kind];
    if (all++ != 0) after_the_first += static_cast<double>(its_cycles);
    if (sample.shortened) {
      ++shortened;
      of_shortened += runtime::kShorteningError * static_cast<double>(its_cycles);
    } else if (sample.timed) {
      ++timed;
      kind.samples.push_back(static_cast<double>(its_cycles));
    } else {
      ++kind.credited;
    }
  };
  for (const runtime::LaunchRecord& launch : launches) {
    cycles += launch.device.cycles + launch.device.launch_cycles;
    by_phase |= !launch.phases.empty();
    if (launch.phases.empty()) add(launch, launch.device.cycles);
    for (const runtime::PhaseRecord& phase : launch.phases) add(phase, phase.cycles);
  }
  kinds = by_number.size();

  double deviations = 0;
  double timed_twice = 0;
  double weight = 0;
  for (const auto& [number, kind] : by_number) {
    if (kind.samples.empty()) continue;
    const auto count = static_cast<double>(kind.samples.size());
    const double mean = std::reduce(kind.samples.begin(), kind.samples.end()) / count;
    if (count > 1 && mean > 0) {
      // Two normal values are 2 / sqrt(pi) standard deviations apart, on average.
      deviations +=
          std::abs(kind.samples[1] - kind.samples[0]) / 2 / std::numbers::inv_sqrtpi / std::sqrt(mean);
      ++timed_twice;
    }
    weight += (kind.credited * kind.credited / count + kind.credited) * mean;
  }
  error_cycles = std::llround(of_shortened + kBias * after_the_first +
                              2 * deviations / std::max(timed_twice, 1.0) * std::sqrt(weight));
}

std::string Sampling::describe() const {
  return fmt::format(
      "{} of {} {} timed{}{}; error bar {:.2f}%", grouped(timed), grouped(all),
      by_phase ? "phases" : "launches", shortened == 0 ? "" : fmt::format(", {} shortened", shortened),
      timed + shortened == all ? "" : fmt::format(", the rest credited by {} kinds", kinds),
      100 * static_cast<double>(error_cycles) / static_cast<double>(std::max<uint64_t>(cycles, 1)));
}

boost::json::object Sampling::to_json() const {
  return {{"kinds", kinds},
          {"timed", timed},
          {"shortened", shortened},
          {"credited", all - timed - shortened},
          {"error_cycles", error_cycles}};
}

}  // namespace etsim::sim
