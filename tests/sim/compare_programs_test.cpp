// `compare --run` compares what the two sides computed.
#include "sim/revisions/programs.hpp"
#include "sim/revisions/repository.hpp"
#include "tests/sim/tiny_model.hpp"

namespace etsim::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class ComparePrograms : public TinyModel {
 protected:
  ComparePrograms() {
    right_kernels("base", {"square_add", "bare_square", "uberkernel"});
    std::filesystem::copy(scratch("base"), scratch("head"));
  }

  // The host's side of each is in a file beside its kernels.
  Outcome versus(const std::string& base_words, const std::string& head_words, const Words& more = {}) const {
    write_file(scratch("base/words"), base_words);
    write_file(scratch("head/words"), head_words);
    return compare(Words{scratch("base"), scratch("head"), "--threshold=50", "--run",
                         std::string(ETSIM_TINY_MODEL) + " tokens=2 $(cat \"$GGML_ET_KERNELS_PATH/words\")"} +
                   more);
  }

  static std::string first_finding(const Outcome& outcome) {
    return fmt::format(
        "{} {} in {}: {}", outcome.text("/verdict"), outcome.text("/traces/0/new_findings/0/kind"),
        outcome.text("/traces/0/new_findings/0/kernel"), outcome.text("/traces/0/new_findings/0/message"));
  }
};

TEST_F(ComparePrograms, RoundingPassesAndEachLaunchHasItsEvidence) {
  build("head", {"mul_mat_f32"}, {"-DBACKWARDS"});
  build("head", {"square", "bare_square"}, {kRounding});
  for (const char* words : {"", "bare"}) {
    const Outcome outcome = versus(words, words);
    EXPECT_EQ(outcome.status, 0) << outcome.output << outcome.errors;
    EXPECT_EQ(
        outcome.json.at_pointer("/traces/0/evidence"),
        boost::json::parse(R"({"reference": 8, "recording": 0, "base": 2, "read_back": 0, "none": 0})"));
  }
}

TEST_F(ComparePrograms, AKernelWithNoReferenceFailsAtItsFirstWrongTensor) {
  for (const std::string& mistake :
       {kOneElement, std::string("-DMISTAKE=result[count - 1] = 0"),
        std::string("-DMISTAKE=for (int i = 0; i < count; ++i) result[i] *= 1.005F")}) {
    build("head", {"square", "bare_square"}, {mistake});
    const Outcome outcome = versus("", "");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(first_finding(outcome),
                HasSubstr("wrong different-result in square: 'ffn_sqr-0' is the first"));
    EXPECT_THAT(first_finding(versus("bare", "bare")), HasSubstr("wrong different-result in bare_square"));
  }
  EXPECT_EQ(versus("", "", {"--allow-lower-precision"}).status, 0);
}

TEST_F(ComparePrograms, FusionsAreComparedByName) {
  for (const char* words : {"square_add", "square_add unlinked", "uber"}) {
    const bool unlinked = std::string_view(words).ends_with("unlinked");
    const Outcome right = versus(unlinked ? "unlinked" : "", words);
    EXPECT_EQ(right.status, 0) << right.output;
    EXPECT_EQ(right.at("/traces/0/evidence/none"), 0);
  }
  build("head", {"square_add"}, {kOneElement});
  EXPECT_THAT(first_finding(versus("", "square_add")),
              HasSubstr("wrong different-result in square_add: 'ffn_out-0'"));
  EXPECT_THAT(first_finding(versus("unlinked", "square_add")), HasSubstr("as it was read back"))
      << "no launch pairs up";
}

TEST_F(ComparePrograms, AMistakeOfTheHostFailsThoughEachLaunchIsRight) {
  EXPECT_THAT(first_finding(versus("", "percent=51")),
              HasSubstr("wrong different-result in scale_f32: 'result_output'"));
  EXPECT_THAT(first_finding(versus("", "no_scale")), HasSubstr("no longer computes 'result_output'"));
  EXPECT_THAT(first_finding(versus("", "no_read")), HasSubstr("unproven missing-result"));
  EXPECT_THAT(first_finding(versus("no_read", "no_read no_scale")), HasSubstr("unproven missing-result"));
  EXPECT_THAT(first_finding(versus("", "tokens=1")), HasSubstr("unproven missing-result"));
}

TEST_F(ComparePrograms, DifferentInputsAreNotPassedAsEqual) {
  const Outcome outcome = versus("seed=1", "seed=2");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(
      first_finding(outcome),
      HasSubstr("unproven different-inputs in rms_norm_mul_f32: the sides' inputs differ, first in 'embd'"));
  const Outcome allowed = versus("seed=1", "seed=2", {"--allow-mismatch"});
  EXPECT_EQ(allowed.status, 0);
  EXPECT_THAT(allowed.output, HasSubstr("not like for like"));
}

TEST_F(ComparePrograms, WorkThatLeavesTheCardIsNoGainAndWorkThatComesToItIsJudged) {
  EXPECT_THAT(first_finding(versus("", "cpu")),
              HasSubstr("unproven off-card in : the card no longer computes 'ffn_sqr-0'"));
  EXPECT_EQ(versus("cpu", "").text("/verdict"), "faster") << "a launch costs less than two copies and a wait";
  build("head", {"square"}, {kOneElement});
  EXPECT_THAT(first_finding(versus("cpu", "")), HasSubstr("wrong different-result in square: 'ffn_sqr-0'"));
  EXPECT_EQ(versus("cpu", "cpu await").text("/verdict"), "regression");
}

TEST_F(ComparePrograms, OneCommandGatesAStackOnASuite) {
  const std::filesystem::path repository = scratch("fork");
  std::filesystem::create_directory(repository);
  const auto shell = [&](const std::string& command) {
    succeed({"sh", "-c", command}, {repository, sim::outside_any_repository()});
  };
  const auto commit = [&](const std::string& subject, const std::string& square,
                          const std::string& unused = "") {
    write_file(repository / "square.h", square);
    write_file(repository / "clear.h", unused);
    shell(fmt::format("git add --all && git -c user.name=t -c user.email=t@localhost commit --quiet -m '{}'",
                      subject));
  };
  shell("git init --quiet --initial-branch=main");
  commit("Start", "#define IDLE 9000");
  ASSERT_EQ(model(scratch("base"), {}, {"ETSIM_RECORD=decode.rec"}).status, 0);
  commit("Faster", "#define IDLE 3000");
  commit("Skip a part", "#define MISTAKE result[5] = 0");
  commit("Faster again", "");
  commit("Tune another", "", "#define IDLE 1");
  const std::string build = fmt::format(
      "cp '{}'/[mres]*f32.elf . && for k in square clear; do etsim cc -w '{}' -DKERNEL=$k -include $k.h -o "
      "$k.elf; done",
      scratch("base").string(), source_path("tests/sim/tiny_model/kernels.c").string());
  const Outcome outcome =
      compare({"main~4", "main", "--each", "--repo", repository, "--build", build, "--kernel-dir=.",
               "--trace", scratch("decode.rec"), "--run",
               std::string(ETSIM_TINY_MODEL) + " prompt=2 tokens=1 # both", "--format=markdown"});
  EXPECT_EQ(outcome.status, 1) << outcome.errors;
  Words verdicts;
  for (const boost::json::value& step : outcome.list("commits")) {
    for (const boost::json::value& trace : step.at("traces").as_array())
      verdicts.emplace_back(trace.at("verdict").as_string());
  }
  EXPECT_THAT(verdicts, ElementsAre("start", "start", "faster", "faster", "wrong", "wrong", "faster",
                                    "faster", "same", "same"));
  for (const char* trace : {"0", "1"}) {
    EXPECT_THAT(outcome.text(fmt::format("/commits/2/traces/{}/cause", trace)), HasSubstr("'ffn_sqr-0'"));
    EXPECT_NEAR(outcome.at<double>(fmt::format("/commits/1/traces/{}/share_percent", trace)), 66.7, 3);
  }
  EXPECT_EQ(outcome.json.at_pointer("/commits/4/kernels_never_run"), boost::json::parse(R"(["clear"])"));
  EXPECT_GT(outcome.at<double>("/traces/1/prompt_tokens_per_second/change"), 0);
  EXPECT_GT(outcome.at<double>("/traces/0/decode_tokens_per_second/change"), 0);
  EXPECT_THAT(outcome.output,
              testing::AllOf(HasSubstr("| `decode` |"), HasSubstr("| `both` |"), HasSubstr("<details>"),
                             testing::Not(HasSubstr(ETSIM_TINY_MODEL))));
}

TEST(Labels, AreShortAndDistinct) {
  EXPECT_THAT(sim::labels_of({"A=b/c.so build/bin/llama-bench -m '/models/smol.gguf' -p 0",
                              "cd build && ./llama-bench -m smol.gguf -n 0 -p 512",
                              "build/bin/test-backend-ops -b ET0 -o MUL_MAT", "./mine --fast",
                              "x -m y.gguf # decode"}),
              ElementsAre("llama-bench smol (1)", "llama-bench smol (2)", "test-backend-ops", "./mine --fast",
                          "decode"));
}

}  // namespace
}  // namespace etsim::test
