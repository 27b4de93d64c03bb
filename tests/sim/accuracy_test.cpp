// Holds the model's errors against the RTL and the card from growing.
#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <set>

#include "sim/batch/calibration.hpp"
#include "tests/support/kernel.hpp"

namespace etsim::test {
namespace {

constexpr unsigned kProcesses = 2;
constexpr double kSlackPercent = 3;

// Each takes seconds to minutes, streaming from DRAM or the L3. `etsim calibrate` runs them.
const std::set<std::string> kTooSlow{"bw.l3",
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

// The magnitude of each known error, in percent. A probe that is not here is within half a percent.
const std::map<std::string, double> kKnownErrors{
    {"lat.l3.s0", 0.6},
    {"lat.l3.s7", 0.6},
    {"lat.dram.s0", 0.6},
    {"lat.dram.s7", 1.2},
    {"op.add", 2.8},
    {"op.fmadd", 3.3},
    {"op.ld", 3.3},
    {"op.mul", 0.8},
    {"op.div", 0.6},
    {"op.fp2int", 10.1},
    {"op.fexp", 2.0},
    {"op.frcp", 21.8},
    {"op.taken", 5.0},
    {"op.csr", 0.5},
    {"op.flwl", 3.5},
    {"op.amol", 1.2},
    {"op.amog", 15.3},
    {"gs.l1", 0.7},
    {"gs.fg32", 2.8},
    {"gs.l2", 2.2},
    {"sy.credit.shire", 0.6},
    {"sy.barrier.shire", 2.8},
    {"sy.amo.serial", 0.8},
    {"bw.l1", 6.4},
    {"k.q8.2048x2048x1", 44.7},
    {"lat.l3.s24", 0.7},
    {"lat.l3.near", 3.6},
    {"lat.l3.far", 1.3},
    {"lat.row.hit", 2.9},
    {"lat.row.other", 5.7},
    {"lat.dram.far", 6.5},
    {"lat.row.conflict", 3.3},
    {"op.mulw", 1.7},
    {"op.divw", 1.4},
    {"op.fswl", 13.8},
    {"op.addi.1h", 1.9},
    {"gs.l2.4lanes", 1.9},
    {"gs.l2.scatter", 2.8},
    {"gs.l2.scalar", 2.6},
    {"gs.l2.scalar.fsw", 4.1},
    {"gs.l2.bypass", 2.5},
    {"sy.credit.1hop", 14.5},
    {"sy.barrier.chip", 4.0},
    {"sy.amo.spread", 7.6},
    {"sy.send.fast", 42.6},
    {"sy.send.shire", 25.4},
    {"sy.send.1hop", 17.9},
    {"sy.send.10hops", 10.7},
    {"sy.allreduce.32", 8.1},
    {"sy.allreduce.32.wide", 3.9},
    {"sy.allreduce.1024", 4.0},
    {"sy.allreduce.1024.wide", 2.1},
    {"bw.l1.short", 20.6},
    {"bw.scp.remote", 1.9},
    {"bw.scp.neigh", 1.4},
    {"bw.scp.line", 20.2},
    {"bw.dram.32", 2.9},
    {"tn.int8.shared", 3.7},
    {"tn.load.8rows", 1.2},
    {"tn.load.4rows", 33.3},
    {"tn.load.dram", 59.3},
    {"k.q8.256x1152x1", 7.3},
    {"k.q8.256x1152x2", 7.7},
    {"k.q8.256x1152x64", 4.2},
    {"k.q8.2048x2048x1.fresh", 5.5},
    {"k.q8.2048x2048x8", 4.2},
    {"k.q8.6144x1152x1", 2.4},
};

void expect_known_errors(std::string_view table) {
  std::vector<sim::Probe> probes = sim::read_probes(source_path("probes"), table);
  std::erase_if(probes, [](const sim::Probe& probe) { return kTooSlow.contains(probe.name); });
  ASSERT_GT(probes.size(), 30);
  for (const sim::ProbeResult& result : sim::calibrate(probes, {}, kProcesses)) {
    SCOPED_TRACE(result.probe.name);
    const auto known = kKnownErrors.find(result.probe.name);
    EXPECT_EQ(result.failure, "");
    EXPECT_LE(100 * std::abs(result.error),
              (known != kKnownErrors.end() ? known->second : 0) + kSlackPercent);
  }
}

TEST(Accuracy, TheCoreMatchesTheRtl) {
  const std::vector<sim::Probe> probes = sim::read_probes(source_path("probes"), "rtl");
  const sim::ErrorSummary summary = sim::summarise(sim::calibrate(probes, {}, kProcesses), "rtl");
  EXPECT_GT(summary.probes, 200);
  EXPECT_EQ(summary.failures, 0);
  EXPECT_LE(summary.mean, 0.005);
  EXPECT_LE(summary.worst, 0.15) << summary.worst_probe;
}

TEST(Accuracy, TheHardwareProbesKeepTheirErrors) { expect_known_errors("hardware"); }

TEST(Accuracy, TheAddedProbesKeepTheirErrors) { expect_known_errors("added"); }

}  // namespace
}  // namespace etsim::test
