// Every probe's simulated cycles are pinned, and the manual's errors are those of the pinned cycles.
#include <fmt/format.h>
#include <fnmatch.h>
#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <regex>
#include <set>

#include "runtime/os/files.hpp"
#include "sim/batch/calibration.hpp"
#include "sim/batch/probe_pairs.hpp"
#include "sim/text/tsv.hpp"
#include "tests/support/kernel.hpp"

namespace etsim::test {
namespace {

constexpr unsigned kProcesses = 2;

// Each takes many seconds, streaming from DRAM or the L3.
const std::set<std::string> kSlowest{"bw.l3",
                                     "bw.dram",
                                     "bw.dram.fsw",
                                     "bw.dram.tstore",
                                     "gs.dram",
                                     "gs.dram.scatter",
                                     "k.q8.4096x4096x1",
                                     "k.q8.15360x3840x1",
                                     "k.q8.10240x2560x1",
                                     "k.q8.8192x8192x1",
                                     "k.q8.2048x16384x1",
                                     "k.q8.ksplit"};

// With the pinned cycles.
std::vector<sim::ProbeResult> pinned_results() {
  const auto pinned = sim::read_keyed_tsv(source_path("tests/data/probe_cycles.tsv"), "probe");
  std::vector<sim::ProbeResult> results;
  for (const std::string_view table : sim::kProbeTables) {
    for (const sim::Probe& probe : sim::read_probes(source_path("probes"), table)) {
      const double cycles = pinned.at(probe.name).number("cycles");
      results.push_back({probe, cycles, probe.error(cycles), {}});
    }
  }
  EXPECT_EQ(results.size(), pinned.size());
  return results;
}

template <class Chosen>
void expect_pinned_cycles(Chosen is_chosen) {
  std::vector<sim::ProbeResult> pinned = pinned_results();
  std::erase_if(pinned, [&](const sim::ProbeResult& result) { return !is_chosen(result.probe); });
  std::vector<sim::Probe> probes(pinned.size());
  std::ranges::transform(pinned, probes.begin(), &sim::ProbeResult::probe);
  ASSERT_GE(probes.size(), kSlowest.size());
  const std::vector<sim::ProbeResult> results = sim::calibrate(probes, {}, kProcesses);
  for (size_t i = 0; i < results.size(); ++i) {
    EXPECT_EQ(results[i].simulated, pinned[i].simulated)
        << probes[i].name << ' ' << results[i].failure
        << "; if it should have moved, run tests/baseline.sh update";
  }
}

TEST(Accuracy, TheRtlProbesKeepTheirCycles) {
  expect_pinned_cycles([](const sim::Probe& probe) { return probe.table == "rtl"; });
}

TEST(Accuracy, TheCardsProbesKeepTheirCycles) {
  expect_pinned_cycles(
      [](const sim::Probe& probe) { return probe.table != "rtl" && !kSlowest.contains(probe.name); });
}

TEST(Accuracy, TheSlowestProbesKeepTheirCycles) {
  expect_pinned_cycles([](const sim::Probe& probe) { return kSlowest.contains(probe.name); });
}

TEST(Accuracy, TheManualGivesEachTablesMeanAndWorst) {
  for (const char* page : {"README.md", "docs/accuracy.md"}) {
    for (const std::string_view table : sim::kProbeTables) {
      const sim::ErrorSummary errors = sim::summarise(pinned_results(), table);
      const std::string row =
          fmt::format("| {} | {:.1f} % | {:.1f} % |", errors.probes, 100 * errors.mean, 100 * errors.worst);
      EXPECT_NE(runtime::read_file(source_path(page), 1 << 20).find(row), std::string::npos)
          << page << " lacks " << row;
    }
  }
}

TEST(Accuracy, EveryPairIsRankedAsOnTheCardAndTheManualSaysHowClosely) {
  const std::vector<sim::PairResult> pairs = sim::judge_pairs(source_path("probes"), pinned_results());
  const sim::PairSummary all = sim::summarise(pairs);
  EXPECT_EQ(all.pairs, sim::read_tsv(source_path("probes/hardware/pairs.tsv")).size());
  EXPECT_EQ(all.ranked_rightly, all.pairs);
  EXPECT_THAT(runtime::read_file(source_path("docs/accuracy.md"), 1 << 20),
              testing::HasSubstr(fmt::format("All {} are ranked rightly, and {} have the ratio within 10 %",
                                             all.pairs, all.within_a_tenth)));
  EXPECT_FALSE((sim::PairResult{"reversed", 2, 0.9}.ranked_rightly()));
  EXPECT_FALSE((sim::PairResult{"tied", 0.5, 1}.ranked_rightly()));
}

std::string signed_percent(double error) {
  return fmt::format("{}{:.0f}", error < 0 ? "−" : "+", 100 * std::abs(error));
}

TEST(Accuracy, TheManualListsEveryErrorAboveTenPercentRightly) {
  const std::vector<sim::ProbeResult> results = pinned_results();
  const std::regex row(R"(\| (`[^|]*) \| ((?:\+|−)[^|]*) % \|.*)");
  const std::regex quoted("`([^`]*)`");
  std::set<std::string> listed;
  std::ifstream page(source_path("docs/accuracy.md"));
  std::smatch cells;
  for (std::string line; std::getline(page, line);) {
    if (!std::regex_match(line, cells, row)) continue;
    std::set<double> errors;
    for (std::sregex_iterator name(cells[1].first, cells[1].second, quoted); name != std::sregex_iterator();
         ++name) {
      for (const sim::ProbeResult& result : results) {
        if (fnmatch(name->str(1).c_str(), result.probe.name.c_str(), 0) != 0) continue;
        listed.insert(result.probe.name);
        errors.insert(result.error);
      }
    }
    ASSERT_FALSE(errors.empty()) << line;
    const std::string least = signed_percent(*errors.begin());
    const std::string most = signed_percent(*errors.rbegin());
    EXPECT_EQ(cells.str(2), least == most ? least : fmt::format("{} to {}", least, most)) << cells.str(1);
  }
  for (const sim::ProbeResult& result : results) {
    EXPECT_TRUE(std::abs(result.error) <= 0.1 || listed.contains(result.probe.name)) << result.probe.name;
  }
}

}  // namespace
}  // namespace etsim::test
