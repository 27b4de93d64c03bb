// The cache by launch, as users meet it.
#include <random>

#include "tests/sim/tiny_model.hpp"

namespace etsim::test {
namespace {

namespace fs = std::filesystem;
namespace json = boost::json;
using testing::HasSubstr;
using testing::Not;

json::value without_host_times(Outcome outcome) {
  for (json::value& launch : outcome.json.at("launches").as_array()) launch.as_object().erase("host_seconds");
  return outcome.json;
}

class LaunchCache : public TinyModel {
 protected:
  Outcome run(const Words& arguments) const {
    return etsim(Words{"run", "--reference=simd", "--threads=1"} + arguments);
  }

  Outcome expect_hit_like_miss(const Words& arguments) const {
    const Outcome fresh = run(arguments + Words{"--no-cache"});
    Outcome cached = run(arguments + Words{cache_option()});
    EXPECT_EQ(cached.status, fresh.status);
    EXPECT_EQ(cached.errors, fresh.errors);
    EXPECT_EQ(without_host_times(cached), without_host_times(fresh));
    return cached;
  }

  // A chain of ADDs, with a SCALE after each.
  std::string chain(unsigned seed) const {
    std::string nodes;
    for (int i = 0; i < 5; ++i) {
      nodes += fmt::format(R"(, {{"name": "sum{0}", "op": "ADD", "sources": ["x{0}", "b"]}},
        {{"name": "x{1}", "op": "SCALE", "sources": ["sum{0}"], "scale": 0.5, "is_output": true}})",
                           i, i + 1);
    }
    return write_file(scratch("chain.json"), fmt::format(R"({{
      "format": "etsim-trace", "version": 1, "name": "chain", "seed": {}, "graph": [
        {{"name": "x0", "shape": [64], "fill": {{"kind": "random", "deviation": 1}}}},
        {{"name": "b", "shape": [64], "fill": {{"kind": "random", "deviation": 1}}}}{}]}})",
                                                         seed, nodes));
  }
};

// Its cycles depend on its data, and its results on the rounding.
const std::string kBranchesOnData = R"(if (hart == 0) for (int i = 0; i < 64; ++i)
    if ((*(float **)(params + 248))[i] > 0) __asm__ volatile("mul zero, a0, a0");)";
const std::string kRoundsOtherwise = "* (1 + 0x1p-23F) +";

TEST_F(LaunchCache, AHitGivesWhatAMissWouldThroughAnyEdits) {
  const Words folders{kernel_folder("plain", add_kernel(10)),
                      kernel_folder("slower", add_kernel(11)),
                      kernel_folder("rounds", add_kernel(10, kRoundsOtherwise)),
                      kernel_folder("branches", add_kernel(10, "+", kBranchesOnData)),
                      kernel_folder("loses", add_kernel(10, "+", kLosesAWrite)),
                      kernel_folder("wrong", add_kernel(10, "-"))};
  const std::vector<Words> instruments{{}, {"--check"}, {"--check", "--profile"}, {"--profile", "--harts=0"}};
  const Words settings{"l3.kib=1024", "l3.kib=64", "dram.line_interval_ps=20000", "placement.heap_lines=3"};
  std::mt19937 random(1);
  std::array<unsigned, 4> choice{};
  unsigned with_hits = 0;
  for (int edit = 0; edit < 40; ++edit) {
    SCOPED_TRACE(edit);
    const unsigned which = random() % 6;
    choice[which < choice.size() ? which : 0] = random() % 2 == 0 ? 0 : random();
    const Outcome cached = expect_hit_like_miss(
        Words{chain(choice[1] % 3), "--fill-in", "--kernels", folders[choice[0] % folders.size()],
              "--set=chip.shires=1", "--set", settings[choice[2] % settings.size()]} +
        instruments[choice[3] % instruments.size()]);
    with_hits += cached.output.find("Cache:") != std::string::npos ? 1 : 0;
  }
  EXPECT_GT(with_hits, 15);
}

TEST_F(LaunchCache, AHitGivesWhatAMissWouldOnOurKernels) {
  for (const char* kernels : {"fused", "fused+no-shire-norm", "fused+no-q8-dot", "fused", "generic"}) {
    expect_hit_like_miss({source_path("tests/data/tiny-llama.json"), "--set=chip.shires=2", "--check",
                          "--profile", "--kernels", kernels});
  }
}

TEST_F(LaunchCache, AfterAnEditOnlyThatKernelIsSimulated) {
  const Words common{chain(1), "--fill-in", "--set=chip.shires=1", cache_option(), "--kernels"};
  const Words plain = common + Words{kernel_folder("plain", add_kernel(10))};
  EXPECT_THAT(run(plain).output, Not(HasSubstr("Cache:")));
  EXPECT_THAT(run(plain).output, HasSubstr("Cache:         10 of 10"));
  const std::string grows = R"(if (hart == 9999) __asm__ volatile(".fill 3000, 4, 0x13");)";
  EXPECT_THAT(run(common + Words{kernel_folder("edited", add_kernel(20, kRoundsOtherwise, grows))}).output,
              HasSubstr("Cache:         5 of 10"));

  const Outcome before = run(plain);
  for (const fs::path& entry : cached("launches", ".launch"))
    fs::resize_file(entry, fs::file_size(entry) / 2);
  const Outcome damaged = run(plain);
  EXPECT_THAT(damaged.output, Not(HasSubstr("Cache:")));
  EXPECT_EQ(without_host_times(damaged), without_host_times(before));
}

TEST_F(LaunchCache, SharesOfTheKindsTogetherLeaveNothingToSimulate) {
  const Words common{source_path("tests/data/tiny-llama.json"), "--set=chip.shires=2", "--check"};
  for (const char* share : {"--share=0/2", "--share=1/2"})
    ASSERT_EQ(run(common + Words{cache_option(), share}).status, 0);
  const Outcome whole = expect_hit_like_miss(common);
  EXPECT_THAT(whole.output,
              HasSubstr(fmt::format("Cache:         {0} of {0}", whole.list("launches").size())));
  expect_refusal({"run", "--slurm", "--timed"}, "sampled run");
  expect_refusal({"run", "--sbatch=--time=1"}, "require --slurm");
}

TEST_F(LaunchCache, ServesAProgramAndARecording) {
  const std::string kernels = right_kernels();
  const std::string recording = scratch("model.rec");
  const Words variables{"ETSIM_CACHE=" + cache().string(), "ETSIM_CHECK=1", "ETSIM_RECORD=" + recording};
  const Outcome first = model(kernels, {}, variables);
  ASSERT_EQ(first.status, 0) << first.errors;
  EXPECT_EQ(first.text("/mode"), "sampled");
  const size_t entries = cached("launches", ".launch").size();
  EXPECT_GT(entries, 0);
  const Outcome second = model(kernels, {}, variables);
  EXPECT_EQ(second.output, first.output);
  EXPECT_EQ(without_host_times(second), without_host_times(first));
  EXPECT_EQ(cached("launches", ".launch").size(), entries);
  EXPECT_EQ(expect_hit_like_miss({recording, "--check"}).at("/cycles"), first.at("/cycles"));
}

TEST_F(LaunchCache, ARunGoesOnWithoutOneAndSaysSo) {
  const Outcome outcome = run({add_trace(), "--cache", write_file(scratch("a file"), "")});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.errors, HasSubstr("launches are not cached: cannot write to"));
}

TEST_F(LaunchCache, AComparisonNearItsBarTimesOtherOccurrencesOfTheEditedKernelAlone) {
  const Outcome outcome =
      compare({kernel_folder("base", add_kernel(10)), kernel_folder("head", add_kernel(11)), "--trace",
               chain(1), "--fill-in", "--set=chip.shires=1"});
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  EXPECT_EQ(outcome.text("/verdict"), "same");
  std::set<std::string> timed_further;
  for (const fs::path& file : cached("results", ".json")) {
    const json::value result = json::parse(contents(file));
    if (!result.as_object().contains("only")) continue;
    for (const json::value& launch : result.at("launches").as_array())
      timed_further.emplace(launch.at("name").as_string());
  }
  EXPECT_GE(timed_further.size(), 4);
  EXPECT_THAT(timed_further, testing::Each(testing::StartsWith("sum")));
}

}  // namespace
}  // namespace etsim::test
