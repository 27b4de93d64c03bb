#include "sim/batch/probe_pairs.hpp"

#include <algorithm>
#include <cmath>

#include "sim/text/tsv.hpp"

namespace etsim::sim {

std::vector<PairResult> judge_pairs(const std::filesystem::path& folder,
                                    std::span<const ProbeResult> results) {
  const auto find = [&](const std::string& name) {
    return std::ranges::find_if(results, [&](const ProbeResult& result) {
      return result.probe.name == name && result.failure.empty();
    });
  };
  std::vector<PairResult> pairs;
  for (const TsvRow& row : read_tsv(folder / "hardware" / "pairs.tsv")) {
    const auto before = find(row.text("before"));
    const auto after = find(row.text("after"));
    if (before == results.end() || after == results.end()) continue;
    pairs.push_back({row.text("id"), before->probe.expected / after->probe.expected,
                     before->simulated / after->simulated});
  }
  return pairs;
}

PairSummary summarise(std::span<const PairResult> pairs) {
  PairSummary summary{.pairs = pairs.size()};
  for (const PairResult& pair : pairs) {
    const double magnitude = std::abs(pair.error());
    summary.ranked_rightly += pair.ranked_rightly() ? 1 : 0;
    summary.within_a_tenth += magnitude <= 0.1 ? 1 : 0;
    summary.mean += magnitude / static_cast<double>(pairs.size());
    summary.worst = std::max(summary.worst, magnitude);
  }
  return summary;
}

}  // namespace etsim::sim
