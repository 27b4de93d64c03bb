#include <gmock/gmock.h>

#include "runtime/plan/plan.hpp"
#include "sim/result/energy.hpp"
#include "soc/config.hpp"
#include "tests/sim/program.hpp"

namespace etsim::test {
namespace {

using testing::HasSubstr;

class RunCommand : public ProgramTest {
 protected:
  Outcome tiny_llama(std::vector<std::string> options = {}) const {
    options.insert(options.begin(),
                   {"run", source_path("tests/data/tiny-llama.json"), "--set", "chip.shires=2"});
    return etsim(options);
  }

  std::string trace_with(const std::string& entries) const {
    return write_file(scratch("tracé 1.json"),
                      R"({"format": "etsim-trace", "version": 1, "name": "t", "graph": [)" + entries + "]}");
  }
};

uint64_t sum_over_launches(const Outcome& outcome, std::string_view field) {
  uint64_t sum = 0;
  for (const boost::json::value& launch : outcome.list("launches"))
    sum += launch.at(field).to_number<uint64_t>();
  return sum;
}

TEST_F(RunCommand, TheTotalsAreTheSumsOfTheLaunches) {
  const Outcome run = tiny_llama({"--timed"});
  ASSERT_EQ(run.status, 0) << run.errors;
  EXPECT_TRUE(run.at<bool>("/validation/passed"));
  EXPECT_EQ(run.at("/validation/launches"), run.list("launches").size());
  EXPECT_TRUE(run.list("findings").empty());
  for (const std::string field : {"cycles", "kernel_cycles", "launch_cycles", "instructions"}) {
    EXPECT_EQ(run.at("/" + field), sum_over_launches(run, field)) << field;
  }
  EXPECT_EQ(run.at("/cycles"), run.at("/kernel_cycles") + run.at("/launch_cycles"));
  EXPECT_EQ(run.at("/timed_instructions"), run.at("/instructions"));
  EXPECT_NEAR(run.at<double>("/tokens_per_second"), 600e6 / run.at("/cycles"), 1e-6);
  EXPECT_EQ(run.json.at("config").as_object().size(), soc::config_keys().size());
  EXPECT_THAT(run.output, HasSubstr("simulated tokens/s"));
  EXPECT_THAT(run.output, HasSubstr("an estimate"));
}

TEST_F(RunCommand, EachOptimisationSavesCyclesAlone) {
  const Outcome generic = tiny_llama({"--layers", "2", "--kernels", "generic"});
  const Outcome fused = tiny_llama({"--layers", "2"});
  EXPECT_LT(fused.list("launches").size(), generic.list("launches").size());
  EXPECT_TRUE(generic.list("optimisations").empty());
  EXPECT_EQ(etsim({"run", "rms-norm-2048", "--kernels", "generic", "--disable", "concat-split"})
                .text("/optimisations/0"),
            "no-concat-split");
  for (const std::string name : {"two-hart-norm", "rope-cache-fusion", "add-norm-fusion"}) {
    const Outcome alone = tiny_llama({"--layers", "2", "--kernels", "generic", "--enable", name});
    ASSERT_EQ(alone.status, 0) << alone.errors;
    EXPECT_EQ(alone.text("/optimisations/0"), name);
    EXPECT_LT(alone.at("/cycles"), generic.at("/cycles")) << name;
    EXPECT_LT(fused.at("/cycles"), alone.at("/cycles")) << name;
  }
  std::string all;
  for (const boost::json::value& name : fused.list("optimisations"))
    all += (all.empty() ? "" : ",") + std::string(name.as_string());
  EXPECT_EQ(tiny_llama({"--layers", "2", "--disable", all}).at("/cycles"), generic.at("/cycles"));
}

TEST_F(RunCommand, VulkanIsOnByDefaultAndItsDeviceIsNamed) {
  const Outcome run = tiny_llama({"--layers", "1", "--untimed"});
  EXPECT_EQ(run.text("/validation/reference"), "simd,vulkan");
  EXPECT_GT(run.at<double>("/launches/0/vulkan_seconds"), 0);
  EXPECT_THAT(run.output, HasSubstr(run.text("/vulkan/device")));
  EXPECT_EQ(run.output.find("a CPU's") != std::string::npos, run.at<bool>("/vulkan/is_cpu"));
  const Outcome asked =
      tiny_llama({"--layers", "1", "--untimed", "--kernels", "generic", "--reference", "Vulkan,SIMD"});
  EXPECT_LT(asked.at("/vulkan/fused_dispatches"), asked.list("launches").size());
}

TEST_F(RunCommand, WithoutAVulkanDeviceTheDefaultSaysSoAndAskingIsAnError) {
  std::vector<std::string> command{"VK_DRIVER_FILES=" + scratch("no driver").string(), ETSIM_PROGRAM, "run",
                                   "rms-norm-2048"};
  const Outcome run = etsim(command, "env");
  EXPECT_EQ(run.status, 0) << run.errors;
  EXPECT_EQ(run.text("/validation/reference"), "simd");
  EXPECT_THAT(run.output, HasSubstr("left out, since there is no device"));
  command.insert(command.end(), {"--reference", "simd,vulkan"});
  const Outcome asked = etsim(command, "env");
  EXPECT_EQ(asked.status, 2);
  EXPECT_THAT(asked.errors, HasSubstr("Vulkan was asked for, but there is no device"));
}

TEST_F(RunCommand, ThreadsChangeNothing) {
  const Outcome one = tiny_llama({"--layers", "1", "--threads", "1"});
  const Outcome two = tiny_llama({"--layers", "1", "--threads", "2", "--no-cache"});
  ASSERT_EQ(one.status, 0) << one.errors;
  EXPECT_EQ(one.at("/cycles"), two.at("/cycles"));
  EXPECT_EQ(one.json.at("counters"), two.json.at("counters"));
}

TEST_F(RunCommand, SamplingIsMarkedValidatedAndClose) {
  const Outcome full = tiny_llama({"--timed"});
  const Outcome sampled = tiny_llama();
  EXPECT_EQ(full.text("/mode"), "timed");
  EXPECT_EQ(tiny_llama({"--sample"}).at("/cycles"), sampled.at("/cycles"));
  EXPECT_GT(sampled.at("/sampling/error_cycles"), 0);
  EXPECT_EQ(sampled.at("/sampling/timed") + sampled.at("/sampling/credited"), full.list("launches").size());
  ASSERT_EQ(sampled.status, 0) << sampled.errors;
  EXPECT_EQ(sampled.text("/mode"), "sampled");
  EXPECT_THAT(sampled.output, HasSubstr("Sampled"));
  EXPECT_EQ(sampled.at("/validation/launches"), full.list("launches").size());
  EXPECT_LT(sampled.at("/timed_instructions"), 0.6 * sampled.at("/instructions"));
  EXPECT_EQ(sampled.at("/launch_cycles"), full.at("/launch_cycles"));
  EXPECT_NEAR(sampled.at("/kernel_cycles"), full.at("/kernel_cycles"), 0.05 * full.at("/kernel_cycles"));
}

TEST_F(RunCommand, TheResidentKernelIsSampledByPhase) {
  const Outcome full = tiny_llama({"--kernels=resident", "--timed"});
  const Outcome sampled = tiny_llama({"--kernels=resident", "--check", "--profile"});
  ASSERT_EQ(sampled.status, 0) << sampled.errors;
  ASSERT_EQ(sampled.list("launches").size(), 1);
  EXPECT_GT(sampled.at("/sampling/credited"), 0);
  EXPECT_EQ(sampled.text("/coherence"), "checked in the timed launches");
  for (const char* list : {"/launches/0/phases", "/launches/0/results", "/launches/0/nodes"})
    EXPECT_EQ(sampled.json.at_pointer(list).as_array().size(), full.json.at_pointer(list).as_array().size());
  EXPECT_EQ(sampled.at("/launch_cycles"), full.at("/launch_cycles"));
  EXPECT_NEAR(sampled.at("/kernel_cycles"), full.at("/kernel_cycles"), 0.05 * full.at("/kernel_cycles"));
}

TEST_F(RunCommand, UntimedIsMarkedValidatedAndHasNoCycles) {
  const Outcome run = tiny_llama({"--untimed"});
  ASSERT_EQ(run.status, 0) << run.errors;
  EXPECT_EQ(run.text("/mode"), "untimed");
  EXPECT_TRUE(run.at<bool>("/validation/passed"));
  EXPECT_EQ(run.at("/timed_instructions"), 0);
  EXPECT_FALSE(run.has("cycles") || run.has("tokens_per_second"));
  EXPECT_FALSE(run.list("launches")[0].as_object().contains("cycles"));
  EXPECT_THAT(run.output, HasSubstr("Untimed"));
  EXPECT_THAT(run.output, testing::Not(HasSubstr("tokens/s")));
}

TEST_F(RunCommand, WithoutAReferenceNothingIsCalledPassed) {
  const Outcome run = etsim({"run", "rms-norm-2048", "--reference", "none"});
  EXPECT_EQ(run.status, 0);
  EXPECT_TRUE(run.json.at("validation").at("passed").is_null());
}

TEST_F(RunCommand, FailuresExitWithOneAndStillWriteTheResult) {
  const Outcome stopped = etsim({"run", "rms-norm-2048", "--max-cycles", "100"});
  EXPECT_EQ(stopped.status, 1);
  EXPECT_EQ(stopped.text("/findings/0/kind"), "cycle-limit");
  EXPECT_FALSE(stopped.at<bool>("/validation/passed"));

  const Outcome not_a_number = etsim({"run", trace_with(R"(
      {"name": "x", "shape": [64], "fill": {"kind": "values", "values": ["-inf"]}},
      {"name": "difference", "op": "SUB", "sources": ["x", "x"]})")});
  EXPECT_EQ(not_a_number.status, 1);
  EXPECT_EQ(not_a_number.text("/findings/0/kind"), "wrong-result");
  EXPECT_THAT(not_a_number.errors, HasSubstr("difference"));
  EXPECT_FALSE(not_a_number.has("tokens_per_second"));
}

TEST_F(RunCommand, RefusesBadInput) {
  expect_refusal({"run", "lama"}, "qwen3-0.6b-decode");
  expect_refusal({"run", scratch("absent.json")}, "absent.json: cannot read");
  expect_refusal({"run", source_path("LICENSE")}, "not JSON");
  expect_refusal({"run", "--kernels", "best"}, "generic, fused, resident");
  expect_refusal({"run", "--enable", "magic"}, "two-hart-norm");
  expect_refusal({"run", "--reference", "simd,none"}, "or none alone");
  expect_refusal({"run", "--layers", "0"}, "--layers");
  expect_refusal({"run", "--sample", "--untimed"}, "excludes");
  expect_refusal({"run", trace_with(R"(
      {"name": "table", "shape": [16, 4], "fill": {"kind": "random", "deviation": 1}},
      {"name": "row", "type": "I32", "shape": [1], "fill": {"kind": "values", "values": [4]}},
      {"name": "lookup", "op": "GET_ROWS", "sources": ["table", "row"], "shape": [16]})")},
                 "lookup");
}

using Configuration = ProgramTest;

TEST_F(Configuration, SetOverridesTheFileAndAResultCanBeRunAgain) {
  const std::string file = write_file(
      scratch("c.json"),
      "\xef\xbb\xbf{\"Clock\": {\"minion_mhz\": 800},\r\n\"chip.shires\": 4, \"memory.model\": \"FLAT\"}");
  const Outcome first = etsim({"config", "--set", "chip.shires=0x10", "--config", file});
  ASSERT_EQ(first.status, 0) << first.errors;
  EXPECT_EQ(first.at("/config/clock.minion_mhz"), 800);
  EXPECT_EQ(first.at("/config/chip.shires"), 16);
  EXPECT_EQ(first.text("/config/memory.model"), "flat");
  for (const soc::ConfigKey& key : soc::config_keys())
    EXPECT_THAT(first.output, HasSubstr(std::string(key.meaning)));

  std::filesystem::rename(scratch("result.json"), scratch("earlier.json"));
  EXPECT_EQ(etsim({"config", "--config", scratch("earlier.json")}).json, first.json);
}

TEST_F(Configuration, RefusesMistakes) {
  expect_refusal({"config", "--set", "clock.minon_mhz=800"}, "the nearest is 'clock.minion_mhz'");
  expect_refusal({"config", "--set", "chip.shires=33"}, "chip.shires takes 1 to 32");
  expect_refusal({"config", "--set", "chip.shires=2.5"}, "not '2.5'");
  expect_refusal({"config", "--set", "memory.model=1"}, "chip or flat");
  expect_refusal({"config", "--set", "chip.shires"}, "KEY=VALUE");
  const auto file = [&](std::string_view text) { return write_file(scratch("c.json"), text).string(); };
  expect_refusal({"config", "--config", file(R"({"chip": {"shire": 2}})")}, "c.json: chip.shire: unknown");
  expect_refusal({"config", "--config", file(R"({"format": "etsim-config", "version": 2})")}, "newer etsim");
}

using Calibrate = ProgramTest;

TEST_F(Calibrate, WorksFromAnInstalledCopy) {
  const auto install =
      runtime::run_process({ETSIM_CMAKE, "--install", ETSIM_BUILD_DIR, "--prefix", scratch("é x")});
  ASSERT_EQ(install.status, 0) << install.errors;
  const std::string program = scratch("é x/bin/etsim");
  EXPECT_EQ(etsim({"run", "rms-norm-2048"}, program).status, 0);

  const Outcome outcome = etsim({"calibrate", "b_empty", "b_mul_[cf]*", "lat.l1"}, program);
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  EXPECT_EQ(outcome.list("probes").size(), 4);
  EXPECT_EQ(outcome.text("/probes/0/name"), "b_empty");
  EXPECT_EQ(outcome.at<double>("/probes/0/simulated"), 13);
  EXPECT_EQ(outcome.text("/summary/1/group"), "all");
  EXPECT_EQ(outcome.at("/summary/1/probes"), 3);
}

TEST_F(Calibrate, AProbeThatCannotRunFailsTheCommand) {
  const Outcome outcome = etsim({"calibrate", "lat.l1", "lat.scp.1hop", "--set", "chip.shires=1"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.text("/probes/1/failure"), HasSubstr("chip.shires"));
  EXPECT_EQ(outcome.at("/summary/0/failed"), 1);
  expect_refusal({"calibrate", "--table", "rtl", "lat.*"}, "no probe's name matches 'lat.*'");
}

TEST(Energy, AddsEventsToIdlePower) {
  soc::Counters counters;
  counters[soc::Counter::packed_float_ops] = 1'000'000;
  // A line from DRAM passes every level, and costs what was measured for the whole path.
  for (const auto level : {soc::Counter::l2_misses, soc::Counter::l3_misses, soc::Counter::dram_reads}) {
    counters[level] = 1000;
  }
  const sim::Energy energy = sim::EnergyModel(source_path("probes")).estimate(counters, 2);
  EXPECT_NEAR(energy.switching_joules, 55.9e-6 + 64'000 * 129.1e-12, 1e-8);
  EXPECT_DOUBLE_EQ(energy.idle_joules, 2 * 31.79);
}

}  // namespace
}  // namespace etsim::test
