// Two probes that are the sides of one change: does the model rank them as the card does?
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "sim/batch/calibration.hpp"

namespace etsim::sim {

// A speed-up is the cycles before over the cycles after.
struct PairResult {
  std::string name;
  double expected = 0;
  double simulated = 0;

  bool ranked_rightly() const { return simulated != 1 && (simulated > 1) == (expected > 1); }
  double error() const { return simulated / expected - 1; }
};

struct PairSummary {
  size_t pairs = 0;
  size_t ranked_rightly = 0;
  size_t within_a_tenth = 0;
  double mean = 0;  // of the errors' magnitudes
  double worst = 0;
};

// Those whose two probes both have a figure in `results`.
std::vector<PairResult> judge_pairs(const std::filesystem::path& folder,
                                    std::span<const ProbeResult> results);
PairSummary summarise(std::span<const PairResult> pairs);

}  // namespace etsim::sim
