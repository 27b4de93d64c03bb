// Recordings of programs and of traces, and --only.
#include <random>

#include "tests/sim/tiny_model.hpp"

namespace etsim::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

class Recordings : public TinyModel {
 protected:
  Outcome record(const Words& words = {}, const Words& more_kernels = {}) const {
    return model(right_kernels("right", more_kernels), words, {"ETSIM_RECORD=" + file_});
  }
  Outcome replay(const Words& options = {}) const {
    return etsim(Words{"run", file_, "--threads=1"} + options);
  }

  static std::vector<uint64_t> cycles(const Outcome& outcome) {
    std::vector<uint64_t> all;
    for (const boost::json::value& launch : outcome.list("launches"))
      all.push_back(launch.at("cycles").as_int64());
    return all;
  }

  std::string file_ = scratch("my model.rec");
  std::string trace_ = source_path("tests/data/tiny-llama.json");
};

TEST_F(Recordings, ReplayToTheProgramsCyclesAndSpeedWithEveryLaunchJudged) {
  for (const Words& words : {Words{"prompt=3", "tokens=2"}, {"bare"}, {"cpu"}, {"uber", "tokens=2"}}) {
    const Outcome live = record(words, {"bare_square", "uberkernel"});
    const Outcome again = replay({"--check"});
    ASSERT_EQ(again.status, 0) << again.errors;
    EXPECT_EQ(cycles(again), cycles(live));
    EXPECT_EQ(column(again, "name"), column(live, "name"));
    EXPECT_EQ(again.at("/validation/evidence/none"), 0);
    for (const char* key : {"decode", "cpu_fallbacks", "host_cycles"})
      EXPECT_EQ(again.json.at(key), live.json.at(key));
    EXPECT_THAT(column(replay({"--reference=none", "--untimed"}), "evidence"), Each("recording"));
  }
}

TEST_F(Recordings, SwappedKernelsAreJudgedWithOrWithoutAReference) {
  for (const auto& [words, kernel] : {std::pair{"", "square"}, {"bare", "bare_square"}, {"", "el_map_f32"}}) {
    record({words, "tokens=2"}, {"bare_square"});
    const Outcome right = replay({"--kernels", build(kernel, {kernel}, {kRounding, "-DIDLE=500"})});
    EXPECT_EQ(right.status, 0) << right.errors;
    EXPECT_THAT(right.output, testing::ContainsRegex(std::string(kernel) + " +the folder's"));
    EXPECT_THAT(right.output, testing::ContainsRegex("scale_f32 +the recording's"));
    for (const std::string& mistake : {kOneElement, std::string("-DMISTAKE=result[count + 64] = 1"),
                                       std::string("-DMISTAKE=__builtin_trap()")}) {
      const Outcome wrong = replay({"--kernels", build(kernel, {kernel}, {mistake})});
      EXPECT_EQ(wrong.status, 1) << kernel << mistake;
      EXPECT_EQ(wrong.text("/findings/0/kernel"), kernel);
    }
  }
  expect_refusal({"run", file_, "--kernels", build("other", {"clear"})},
                 "replaces none of the recording's kernels");
  expect_refusal({"run", file_, "--kernels", "generic"}, "'recorded' or a folder");
  expect_refusal({"run", file_, "--layers", "1"}, "--layers is for a trace");
}

TEST_F(Recordings, AKernelThatHasGrownOverwritesNothing) {
  record();
  const std::string kernels = build("large", {"mul_mat_f32"},
                                    {"-DMISTAKE=static volatile char table[1 << 16] = {1}; ++table[60000]"});
  EXPECT_EQ(replay({"--kernels", kernels, "--check"}).status, 0);
}

TEST_F(Recordings, AWrongKernelThatWasRecordedStillFailsAndItsCurePasses) {
  right_kernels("faulty");
  EXPECT_EQ(model(build("faulty", {"mul_mat_f32"}, {kOneElement}), {}, {"ETSIM_RECORD=" + file_}).status, 1);
  EXPECT_EQ(replay().status, 1);
  EXPECT_EQ(replay({"--kernels", build("cure", {"mul_mat_f32"})}).status, 0);
}

TEST_F(Recordings, OnlyTakesLaunchesByNameKernelOrNumber) {
  const Outcome live = record({"tokens=2"});
  EXPECT_THAT(column(replay({"--only=ffn_[su]*"}), "kernel"),
              ElementsAre("mul_mat_f32", "square", "mul_mat_f32", "square"));
  EXPECT_THAT(column(replay({"--only=scale_f32"}), "name"), ElementsAre("result_output", "result_output"));
  const Outcome one = replay({"--only=square#7"});
  EXPECT_THAT(column(one, "evidence"), ElementsAre("recording"));
  EXPECT_NEAR(one.at("/cycles"), live.at("/launches/7/cycles"), 0.01 * one.at("/cycles"));
  EXPECT_FALSE(one.has("tokens_per_second"));
  EXPECT_EQ(replay({"--only=square#7", "--kernels", build("wrong", {"square"}, {kOneElement})}).status, 1);
  expect_refusal({"run", file_, "--only=nothing"}, "mul_mat_f32: ffn_up-0");
}

TEST_F(Recordings, OfATraceReplayToItsCyclesInEachKernelSet) {
  for (const char* kernels : {"generic", "fused", "resident"}) {
    const Outcome live =
        etsim({"run", trace_, "--layers=1", "--kernels", kernels, "--reference=simd", "--record", file_});
    ASSERT_EQ(live.status, 0) << live.errors;
    const Outcome again = replay();
    ASSERT_EQ(again.status, 0) << again.errors;
    EXPECT_EQ(cycles(again), cycles(live));
    EXPECT_EQ(again.json.at("tokens_per_second"), live.json.at("tokens_per_second"));
    EXPECT_THAT(column(again, "evidence"), Each("reference")) << kernels;
  }
}

TEST_F(Recordings, OnlyTakesALaunchOutOfATrace) {
  const Outcome whole = etsim({"run", trace_, "--layers=2", "--reference=simd"});
  const size_t late = whole.list("launches").size() - 2;
  const std::string name = whole.text(fmt::format("/launches/{}/name", late));
  const Outcome one = etsim({"run", trace_, "--layers=2", "--reference=simd", "--check", "--only", name});
  ASSERT_EQ(one.status, 0) << one.errors;
  EXPECT_THAT(column(one, "name"), ElementsAre(name));
  EXPECT_NEAR(one.at("/cycles"), cycles(whole)[late], 0.02 * one.at("/cycles"));
  EXPECT_EQ(one.at("/validation/launches"), 1);
  EXPECT_FALSE(one.has("tokens_per_second"));
  const std::string wrong = kernel_folder("wrong", add_kernel(1, "-"));
  EXPECT_EQ(etsim({"run", add_trace(), "--kernels", wrong, "--only=sum"}).status, 1);
}

TEST_F(Recordings, AreSampledSweptAndCompared) {
  const Outcome live = record({"tokens=6"});
  const Outcome sampled = replay({"--sample"});
  EXPECT_LT(sampled.at("/timed_instructions"), sampled.at("/instructions") / 2);
  EXPECT_NEAR(sampled.at("/cycles"), live.at("/cycles"), 0.01 * live.at("/cycles"));
  EXPECT_THAT(succeed({ETSIM_PROGRAM, "sweep", file_, cache_option(), "--columns=trace,kernels,cycles"}),
              HasSubstr(fmt::format("my model,recorded,{}", live.at("/cycles"))));
  const Outcome slower =
      compare({"recorded", build("slow", {"square"}, {"-DIDLE=3000"}), "--trace", file_, "--only=square"});
  EXPECT_EQ(slower.text("/verdict"), "regression");
  EXPECT_EQ(slower.at("/traces/0/launches/head"), 6);
}

TEST_F(Recordings, GrowByLittleMoreThanWhatLaunchesWrite) {
  record({"tokens=1"});
  const uint64_t one = std::filesystem::file_size(file_);
  record({"tokens=11"});
  constexpr uint64_t kMostForALaunch = 2500;  // its event, its arguments and its 256 bytes
  EXPECT_LT(std::filesystem::file_size(file_), one + 50 * kMostForALaunch);
}

TEST_F(Recordings, OfAKilledProgramHoldTheLaunchesThatFinished) {
  build("right", {"clear"}, {"-DIDLE=2000000000"});
  EXPECT_EQ(record({"tokens=2", "signal=9", "busy"}).status, 128 + 9);
  const Outcome outcome = replay();
  EXPECT_EQ(outcome.status, 0) << outcome.errors;
  EXPECT_EQ(outcome.list("launches").size(), 10);
  EXPECT_THAT(outcome.output, HasSubstr("did not reach its exit"));
}

TEST_F(Recordings, ADamagedOrCutOneIsRefusedAndNoOutputReplacesOne) {
  record();
  const std::string whole = contents(file_);
  expect_refusal({"run", "rms-norm-2048", "--log", file_}, "it is a recording");
  expect_refusal({"run", "rms-norm-2048", "--record", add_trace()}, "it is a trace");
  EXPECT_EQ(record({"tokens=0"}).status, 0) << "a program that launches nothing";
  EXPECT_EQ(contents(file_), whole);
  for (const auto& other : std::filesystem::directory_iterator(scratch("")))
    EXPECT_NE(other.path().extension(), ".partial");
  std::mt19937 random(1);
  for (int trial = 0; trial < 24; ++trial) {
    const size_t place = 8 + random() % (trial < 8 ? 160 : whole.size() - 8);
    write_file(file_, whole.substr(0, place));
    expect_refusal({"run", file_}, "the recording is cut short");
    std::string damaged = whole;
    damaged[place] ^= static_cast<char>(1 << trial % 8);
    write_file(file_, damaged);
    expect_refusal({"run", file_}, "my model.rec: the recording is ");
  }
}

TEST_F(Recordings, OfVersion1StillReplay) {
  const Outcome outcome = etsim({"run", source_path("tests/data/version-1/recording.rec")});
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  EXPECT_THAT(column(outcome, "name"),
              ElementsAre("attn_norm-0", "ffn_up-0", "bare_square#2", "ffn_out-0", "result_output"));
  EXPECT_THAT(column(outcome, "evidence"),
              ElementsAre("reference", "reference", "recording", "reference", "reference"));
  EXPECT_EQ(outcome.at("/decode/tokens"), 1);
}

}  // namespace
}  // namespace etsim::test
