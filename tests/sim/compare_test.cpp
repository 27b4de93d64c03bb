// `etsim compare` on result files and kernel folders.
#include <cmath>

#include "runtime/os/hash.hpp"
#include "sim/compare/alignment.hpp"
#include "sim/revisions/programs.hpp"
#include "tests/sim/comparing.hpp"

namespace etsim::test {
namespace {

namespace json = boost::json;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::Not;

class Compare : public ComparingTest {
 protected:
  json::value norm() const { return etsim({"run", "rms-norm-2048", "--reference=simd", "--threads=1"}).json; }

  static json::value changed(json::value result, std::string_view key, const json::value& value) {
    json::error_code error;
    json::value* const known = result.find_pointer(key, error);
    (known != nullptr ? *known : result.as_object()[key.substr(1)]) = value;
    return result;
  }

  Outcome files(const json::value& base, const json::value& head, const Words& options = {}) const {
    return compare(Words{write_file(scratch("base.json"), json::serialize(base)),
                         write_file(scratch("head.json"), json::serialize(head))} +
                   options);
  }
};

TEST_F(Compare, EveryResultNamesWhatMadeIt) {
  const Outcome plain = etsim({"config"});
  const Outcome faster = etsim({"exec", saved(assemble_text("nop")), "--set", "clock.minion_mhz=800"});
  EXPECT_EQ(plain.text("/provenance/program_sha256"),
            runtime::sha256(runtime::MappedFile(ETSIM_PROGRAM).bytes()));
  EXPECT_THAT(plain.text("/provenance/simulator_sha256"), MatchesRegex("[0-9a-f]{64}"));
  EXPECT_EQ(plain.text("/provenance/simulator_sha256"), faster.text("/provenance/simulator_sha256"));
  EXPECT_NE(plain.text("/provenance/config_sha256"), faster.text("/provenance/config_sha256"));
  EXPECT_THAT(plain.text("/provenance/compiler"), MatchesRegex("[A-Za-z]+ [0-9.]+"));
}

TEST_F(Compare, AThresholdIsExactAndWithoutOneASpreadIsAssumed) {
  const json::value base = changed(norm(), "/cycles", 100'000);
  const auto verdict = [&](int cycles, const Words& options) {
    const Outcome outcome = files(base, changed(base, "/cycles", cycles), options);
    EXPECT_EQ(outcome.at<int>("/traces/0/cycles/change"), cycles - 100'000);
    return fmt::format("{} {}", outcome.text("/verdict"), outcome.status);
  };
  EXPECT_EQ(verdict(100'000, {}), "same 0");
  EXPECT_EQ(verdict(99'001, {}), "same 0");
  EXPECT_EQ(verdict(100'999, {}), "same 0");
  EXPECT_EQ(verdict(97'000, {}), "faster 0");
  EXPECT_EQ(verdict(103'000, {}), "regression 1");
  EXPECT_EQ(verdict(99'999, {"--threshold", "0"}), "faster 0");
  EXPECT_EQ(verdict(100'001, {"--threshold", "0"}), "regression 1");
  EXPECT_EQ(verdict(100'300, {"--threshold", "0.3"}), "slower 0");
  EXPECT_EQ(verdict(100'301, {"--threshold", "0.3%"}), "regression 1");
  for (const char* bad : {"-1", "nan", "five", ""})
    EXPECT_EQ(files(base, base, {"--threshold", bad}).status, 2) << bad;
}

TEST_F(Compare, RefusesUnlikeResultsUnlessAskedAndThenSaysSo) {
  const json::value base = norm();
  const std::vector<std::tuple<const char*, json::value, const char*>> cases{
      {"/provenance/simulator_sha256", "other", "the simulator"},
      {"/config/clock.minion_mhz", 800, "clock.minion_mhz: 600 against 800"},
      {"/mode", "timed", "the mode"},
      {"/trace_sha256", "other", "the trace's file"},
      {"/model_sha256", "some", "the model file"},
      {"/seed", 2, "the seed"},
      {"/layers", 7, "the layers"}};
  for (const auto& [key, value, named] : cases) {
    const Outcome refused = files(base, changed(base, key, value));
    EXPECT_EQ(refused.status, 2) << key;
    EXPECT_THAT(refused.errors, HasSubstr(named));
    const Outcome allowed = files(base, changed(base, key, value), {"--allow-mismatch"});
    EXPECT_EQ(allowed.status, 0) << key;
    EXPECT_THAT(allowed.output, HasSubstr("not like for like"));
    EXPECT_THAT(allowed.text("/mismatches/0"), HasSubstr(named));
  }
}

TEST_F(Compare, ANumberIsTheSameHoweverItIsSpelt) {
  const json::value base = norm();
  EXPECT_EQ(files(base, changed(base, "/layers", 0.0)).status, 0);
}

TEST_F(Compare, ReadsAReleasedResultHoweverItWasSaved) {
  std::string text = "\xef\xbb\xbf";
  for (const char letter : contents(source_path("tests/data/released-result.json"))) {
    text += letter == '\n' ? "\r\n" : std::string(1, letter);
  }
  const std::string released = write_file(scratch("released.json"), text);
  const Outcome head = etsim({"run", "rms-norm-2048", "--reference=simd", "--timed", "--config", released});
  const Outcome outcome = compare({released, write_file(scratch("new.json"), json::serialize(head.json))});
  EXPECT_EQ(outcome.status, 0) << outcome.errors;
  EXPECT_EQ(outcome.at("/traces/0/cycles/base"), json::parse(text.substr(3)).at("cycles").as_int64());
  EXPECT_EQ(outcome.at("/traces/0/cycles/head"), head.at("/cycles"));
  EXPECT_THAT(outcome.output, HasSubstr("no provenance"));
  succeed({ETSIM_PROGRAM, "report", released, "-o", scratch("page.html")});
}

TEST_F(Compare, RefusesBadInput) {
  const json::value good = norm();
  const auto refusal = [&](const Outcome& outcome) {
    return outcome.status == 2 && outcome.json.is_null() ? outcome.errors : "";
  };
  EXPECT_THAT(refusal(files(good, changed(good, "/launches/0/cycles", -1))),
              HasSubstr("head.json: launches[0].cycles"));
  EXPECT_THAT(refusal(files(changed(good, "/version", 2), good)), HasSubstr("newer etsim"));
  EXPECT_THAT(refusal(files(good, etsim({"config"}).json)), HasSubstr("etsim-config"));
  EXPECT_THAT(refusal(files(good, good, {"--set", "clock.minion_mhz=800"})), HasSubstr("--set cannot apply"));
  EXPECT_THAT(refusal(compare({scratch("base.json"), scratch("absent.json")})),
              HasSubstr("not two result files"));
  EXPECT_THAT(refusal(compare({"generic", "fused", "--each"})), HasSubstr("are for revisions"));
  EXPECT_THAT(refusal(compare({"generic", "fused", "--untimed", "--check"})), HasSubstr("excludes"));
  EXPECT_THAT(refusal(compare({"generic", "fused", "--uberkernel"})), HasSubstr("a folder of kernels"));
  std::filesystem::create_directory(scratch("empty"));
  EXPECT_THAT(refusal(compare({"generic", scratch("empty"), "--trace", add_trace()})),
              HasSubstr("el_map_f32"));
  const std::string base = scratch("base.json");
  EXPECT_THAT(runtime::run_process({ETSIM_PROGRAM, "compare", base, base, "--json", base}).errors,
              HasSubstr("already reads"));
}

TEST_F(Compare, ShowsFusionsAndTheMeanOfASuite) {
  const Outcome outcome =
      compare({"generic", "fused", "--trace", source_path("tests/data/tiny-llama.json"), "--trace",
               "rms-norm-2048", "--layers", "1", "--no-check", "--keep", scratch("kept")});
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  const auto kept = [&](const char* name) {
    return Outcome{{}, json::parse(contents(scratch("kept") / name))};
  };
  const double ratio = kept("head-1.json").at<double>("/cycles") / kept("base-1.json").at<double>("/cycles") *
                       kept("head-2.json").at<double>("/cycles") / kept("base-2.json").at<double>("/cycles");
  EXPECT_NEAR(outcome.at<double>("/geometric_mean/percent"), 100 * (std::sqrt(ratio) - 1), 1e-9);

  for (const char* rows : {"/traces/0/kernels", "/traces/0/nodes"}) {
    for (const char* figure : {"cycles", "kernel_cycles", "launch_cycles", "launches"}) {
      int64_t sum = 0;
      for (const json::value& row : outcome.json.at_pointer(rows).as_array())
        sum += row.at(figure).at("change").as_int64();
      EXPECT_EQ(sum, outcome.at<int64_t>(fmt::format("/traces/0/{}/change", figure)))
          << rows << " " << figure;
    }
  }
  EXPECT_THAT(outcome.output, ContainsRegex("fused +rope . set_rows +spread_rope_set_rows +2 to 1 "));
  EXPECT_THAT(outcome.output, ContainsRegex("replaced +rms_norm_mul +shire_norm"));
  const std::string cause = "/profile/causes/" + outcome.text("/traces/1/stalls/0/cause");
  EXPECT_EQ(outcome.at<int64_t>("/traces/1/stalls/0/hart_cycles/change"),
            kept("head-2.json").at<int64_t>(cause) - kept("base-2.json").at<int64_t>(cause));
  EXPECT_EQ(outcome.json.at_pointer("/traces/1/nodes/0/stalls"), outcome.json.at_pointer("/traces/1/stalls"));
}

TEST_F(Compare, JudgesFoldersByResultsAndByNewFindings) {
  const std::string good = kernel_folder("good", add_kernel(100));
  const std::string wrong = kernel_folder("wrong", add_kernel(0, "-"));
  const std::string racy = kernel_folder("racy", add_kernel(100, "+", kLosesAWrite));
  const std::string still_racy = kernel_folder("still racy", "\n\n" + add_kernel(10, "+", kLosesAWrite));
  const auto verdict = [&](const std::string& base, const std::string& head) {
    const Outcome outcome = compare({base, head, "--trace", add_trace(), "--threshold", "50"});
    return fmt::format("{} {}", outcome.text("/verdict"), outcome.status);
  };
  EXPECT_EQ(verdict(good, wrong), "wrong 1");
  EXPECT_EQ(verdict(wrong, wrong), "wrong 1");
  EXPECT_EQ(verdict(wrong, good), "fixed 0");
  EXPECT_EQ(verdict(good, racy), "finding 1");
  EXPECT_EQ(verdict(racy, still_racy), "faster 0");

  // The cache goes by what a folder holds, not by its name.
  kernel_folder("good", add_kernel(100, "*"));
  EXPECT_EQ(verdict(racy, good), "wrong 1");
}

TEST_F(Compare, NamesStayTextInMarkdown) {
  const std::string name = "a|b \\| `c` **d** <img src=x> [e](f) @g";
  const std::string escaped = "a|b \\| `c` **d** &lt;img src=x&gt; [e](f) @g";
  const Outcome outcome =
      compare({kernel_folder("base\n# \xff", add_kernel(200)), kernel_folder(name, add_kernel(100)),
               "--trace", add_trace(name, name), "--format", "Markdown"});
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  const std::string page =
      succeed({"cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink"}, {.input = outcome.output});
  EXPECT_THAT(page, HasSubstr("<td><code>" + escaped + "</code></td>"));
  EXPECT_THAT(page, HasSubstr("<h3>Nodes that moved in <code>" + escaped + "</code></h3>"));
  EXPECT_THAT(page, HasSubstr("base\\x0a# \\xff</code>"));
  for (const char* markup : {"<img", "<a ", "<strong", "<h1"}) EXPECT_THAT(page, Not(HasSubstr(markup)));
}

// Each launch is "NAME:KERNEL".
Words pairings(const Words& base, const Words& head) {
  const auto launches = [](const Words& words) {
    std::vector<sim::Result::Launch> list;
    for (const std::string& word : words)
      list.push_back({word.substr(0, word.find(':')), word.substr(word.find(':')), {}});
    return list;
  };
  Words found;
  for (const sim::Pairing& pairing : sim::align(launches(base), launches(head))) {
    std::string& text = found.emplace_back(pairing.status());
    for (const size_t index : pairing.base) text += fmt::format(" b{}", index);
    for (const size_t index : pairing.head) text += fmt::format(" h{}", index);
  }
  return found;
}

TEST(Alignment, PairsLaunchesThatDoTheSameWork) {
  EXPECT_THAT(pairings({"k:mul", "k:rope", "store:set"}, {"k:mul", "store:rope_set"}),
              ElementsAre("kept b0 h0", "fused b1 b2 h1"));
  EXPECT_THAT(pairings({"store:rope_set"}, {"k:rope", "store:set"}), ElementsAre("split b0 h0 h1"));
  EXPECT_THAT(pairings({"a:x", "b:y", "c:z"}, {"ab:xy", "c:z"}), ElementsAre("fused b0 b1 h0", "kept b2 h1"));
  EXPECT_THAT(pairings({"a:x", "b:y"}, {"b:y", "c:z"}), ElementsAre("removed b0", "kept b1 h0", "added h1"));
  EXPECT_THAT(pairings({"a:x", "b:y"}, {"b:y", "a:x"}), ElementsAre("kept b0 h1", "kept b1 h0"));
  EXPECT_THAT(pairings({}, {"a:x"}), ElementsAre("added h0"));
}

TEST(Perplexity, IsTheFinalEstimate) {
  EXPECT_THAT(sim::find_perplexities("[1]9.5,[2]12.25,\nFinal estimate: PPL = 15.3100 +/- 1.50000\n"
                                     "Final estimate: PPL = -nan +/- nan"),
              ElementsAre(15.31, testing::IsNan()));
  EXPECT_THAT(sim::find_perplexities("[1]9.5,"), testing::IsEmpty());
}

TEST_F(Compare, APerplexityThatRisesIsAWrongResult) {
  const json::value plain = norm();
  const json::value base = changed(plain, "/perplexity", 20.0);
  EXPECT_EQ(files(base, changed(base, "/perplexity", 20.1)).status, 0);
  EXPECT_EQ(files(base, changed(base, "/perplexity", 20.3)).text("/verdict"), "wrong");
  EXPECT_EQ(files(base, changed(base, "/perplexity", 20.3), {"--perplexity-threshold", "2"}).status, 0);
  EXPECT_EQ(files(base, changed(base, "/perplexity", nullptr)).text("/verdict"), "wrong");
  EXPECT_EQ(files(base, plain).text("/verdict"), "wrong");
}

}  // namespace
}  // namespace etsim::test
