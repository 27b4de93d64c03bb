// A program's launches have names and are validated, and its tokens have a speed.
#include <csignal>

#include "tests/sim/tiny_model.hpp"

namespace etsim::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class ProgramLaunches : public TinyModel {};

TEST_F(ProgramLaunches, HaveNamesShapesAndEvidenceWithOrWithoutLinks) {
  const std::string kernels = right_kernels();
  for (const char* links : {"linked", "unlinked"}) {
    const Outcome outcome = model(kernels, {links, "prompt=3", "tokens=0"});
    ASSERT_EQ(outcome.status, 0) << outcome.errors;
    EXPECT_THAT(column(outcome, "name"),
                ElementsAre("attn_norm-0", "ffn_up-0", "ffn_sqr-0", "ffn_out-0", "result_output"));
    EXPECT_THAT(column(outcome, "evidence"),
                ElementsAre("reference", "reference", "none", "reference", "reference"));
    EXPECT_EQ(outcome.json.at_pointer("/launches/1/tensors"), boost::json::parse(R"([
      {"name": "blk.0.ffn_up.weight", "type": "F32", "shape": [64, 64, 1, 1]},
      {"name": "attn_norm-0", "type": "F32", "shape": [64, 3, 1, 1]},
      {"name": "ffn_up-0", "type": "F32", "shape": [64, 3, 1, 1], "op": "MUL_MAT"}])"));
    EXPECT_EQ(outcome.json.at_pointer("/validation/evidence"),
              boost::json::parse(R"({"reference": 4, "recording": 0, "none": 1})"));
    EXPECT_THAT(outcome.errors, HasSubstr("of 5 launches, 4 against the host's SIMD kernels, 1 unchecked"));
  }
}

TEST_F(ProgramLaunches, AWrongElementInAnyKnownKernelIsAFindingOfThatLaunchAlone) {
  const std::string kernels = right_kernels();
  for (const auto& [kernel, node] : {std::pair{"rms_norm_mul_f32", "attn_norm-0"},
                                     {"mul_mat_f32", "ffn_up-0"},
                                     {"el_map_f32", "ffn_out-0"}}) {
    build("right", {kernel}, {kOneElement});
    for (const auto& [links, mode] :
         {std::pair{"linked", "ETSIM_MODE=timed"}, {"unlinked", "ETSIM_MODE=untimed"}}) {
      const Outcome outcome = model(kernels, {links}, {mode});
      EXPECT_EQ(outcome.status, 1);
      ASSERT_EQ(outcome.list("findings").size(), 1) << kernel << outcome.errors;
      EXPECT_EQ(outcome.text("/findings/0/launch"), node);
      EXPECT_THAT(outcome.errors, HasSubstr("element [61, 0, 0, 0]"));
    }
    const Outcome unchecked = model(kernels, {}, {"ETSIM_REFERENCE=none"});
    EXPECT_EQ(unchecked.status, 0);
    EXPECT_TRUE(unchecked.json.at_pointer("/validation/passed").is_null());
    build("right", {kernel});
  }
}

TEST_F(ProgramLaunches, ANewFusionIsNamedAndIsValidatedIfItsOperationsAreKnown) {
  const std::string kernels = right_kernels("right", {"add_scale", "square_add"});
  const Outcome known = model(kernels, {"add_scale", "tokens=2"});
  EXPECT_EQ(known.status, 0) << known.errors;
  EXPECT_EQ(known.json.at_pointer("/launches/7/nodes"),
            boost::json::parse(R"(["ffn_out-0", "result_output"])"));
  EXPECT_EQ(known.text("/launches/7/evidence"), "reference");
  // Without links it is not taken for its last operation.
  for (const char* links : {"linked", "unlinked"}) {
    const Outcome unknown = model(kernels, {"square_add", links});
    EXPECT_EQ(unknown.status, 0) << unknown.errors;
    EXPECT_EQ(unknown.text("/launches/2/name"), "ffn_out-0");
    EXPECT_EQ(unknown.text("/launches/2/evidence"), "none");
  }
  build("right", {"add_scale"}, {kOneElement});
  EXPECT_EQ(model(kernels, {"add_scale"}).text("/findings/0/launch"), "result_output");
}

TEST_F(ProgramLaunches, AnUberkernelIsNamedAndValidatedNodeByNode) {
  const Outcome right = model(build("right", {"uberkernel"}), {"uber", "tokens=2"});
  ASSERT_EQ(right.status, 0) << right.errors;
  EXPECT_EQ(right.json.at_pointer("/launches/1/nodes"),
            boost::json::parse(
                R"(["norm-0", "attn_norm-0", "ffn_up-0", "ffn_sqr-0", "ffn_out-0", "result_output"])"));
  EXPECT_EQ(right.text("/launches/1/evidence"), "none") << "one of its operations is unknown";
  EXPECT_EQ(right.at("/decode/tokens"), 2);
  const Outcome wrong = model(build("wrong", {"uberkernel"}, {kOneElement}), {"uber"});
  EXPECT_EQ(wrong.status, 1);
  EXPECT_THAT(wrong.errors, testing::AllOf(HasSubstr("node 'ffn_up-0'"),
                                           HasSubstr("earlier results that the launch overwrote")));
}

TEST_F(ProgramLaunches, TheCheckerNamesTensors) {
  right_kernels();
  const Outcome outcome = model(build("right", {"square"},
                                      {"-DMISTAKE=asm volatile(\"csrw evict_va, %0\" ::\"r\"(1L << 58 | "
                                       "(long)result) : \"memory\"); ++*(volatile int*)result"}),
                                {}, {"ETSIM_CHECK=1"});
  ASSERT_EQ(outcome.status, 1) << outcome.errors;
  EXPECT_EQ(outcome.text("/findings/0/launch"), "ffn_sqr-0");
  EXPECT_EQ(outcome.text("/findings/0/place"), "tensor 'ffn_sqr-0'");
}

TEST_F(ProgramLaunches, TokensArePricedWithTheirCopiesAndWaitsButNotTheWarmUp) {
  const std::string kernels = right_kernels("right", {"clear"});
  const Outcome outcome = model(kernels, {"warm_up", "prompt=5", "tokens=3"});
  EXPECT_EQ(outcome.at("/prompt/tokens"), 5);
  EXPECT_EQ(outcome.at("/decode/tokens"), 3);
  uint64_t on_card = 0;
  for (int launch = 11; launch < 26; ++launch)
    on_card += outcome.at(fmt::format("/launches/{}/cycles", launch));
  constexpr uint64_t kCopy = 75'021;  // 125 us and 256 bytes at 7.15 GB/s
  constexpr uint64_t kWait = 276'780;
  EXPECT_EQ(outcome.at("/decode/cycles"), on_card + 3 * (2 * kCopy + kWait));
  EXPECT_DOUBLE_EQ(outcome.at<double>("/tokens_per_second"), 3 * 600e6 / outcome.at("/decode/cycles"));
  EXPECT_TRUE(outcome.list("cpu_fallbacks").empty());

  const Outcome first = model(kernels);
  EXPECT_EQ(first.at("/decode/cycles"), first.at("/cycles") + 2 * kCopy + kWait)
      << "the weights are no part of it";
  EXPECT_EQ(model(kernels, {"await"}).at("/decode/cycles"), first.at("/decode/cycles") + 4 * kWait);
}

TEST_F(ProgramLaunches, AFallbackToTheCpuIsNamedAndSplitsNoToken) {
  const Outcome outcome = model(right_kernels(), {"cpu", "tokens=2"});
  EXPECT_EQ(outcome.at("/decode/tokens"), 2);
  EXPECT_EQ(outcome.json.at("cpu_fallbacks"),
            boost::json::parse(R"([{"tensors": "ffn_sqr-0", "after": "ffn_up-0", "count": 2}])"));
  EXPECT_THAT(outcome.errors, HasSubstr("Decode:        at most"));
}

TEST_F(ProgramLaunches, ASignalLeavesTheResultAndThenTakesItsCourse) {
  const std::string kernels = right_kernels();
  build("right", {"clear"}, {"-DIDLE=2000000000"});
  for (const auto& [words, status] : {std::pair{Words{"signal=15"}, 128 + SIGTERM},
                                      {{"signal=2", "busy"}, 128 + SIGINT},
                                      {{"signal=2", "busy", "handler"}, 7}}) {
    for (const char* mode : {"ETSIM_MODE=timed", "ETSIM_MODE=untimed"}) {
      const Outcome outcome = model(kernels, words, {mode, "ETSIM_MAX_CYCLES=4000000000"});
      EXPECT_EQ(outcome.status, status) << outcome.errors;
      EXPECT_EQ(outcome.list("launches").size(), 5);
      EXPECT_TRUE(outcome.has("signal"));
    }
  }
  expect_refusal({"compare", scratch("etsim-result.json"), scratch("etsim-result.json")}, "interrupted");
}

}  // namespace
}  // namespace etsim::test
