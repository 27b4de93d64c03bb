#include <gmock/gmock.h>

#include "tests/sim/program.hpp"

namespace etsim::test {
namespace {

namespace json = boost::json;
using testing::HasSubstr;

class Advice : public ProgramTest {
 protected:
  json::value run(std::vector<std::string> arguments, const std::string& kernels) const {
    arguments.insert(arguments.begin(), "run");
    arguments.insert(arguments.end(), {"--kernels", kernels, "--reference", "none", "--profile"});
    const Outcome outcome = etsim(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.errors;
    return outcome.json;
  }

  std::string page_of_last_result() const {
    const runtime::ProcessResult report =
        runtime::run_process({ETSIM_PROGRAM, "report", scratch("result.json"), "-o", scratch("page.html")});
    EXPECT_EQ(report.status, 0) << report.errors;
    return runtime::read_file(scratch("page.html"), 1 << 24);
  }
};

TEST_F(Advice, NamesWhatASwitchRemovesAndBoundsItsGain) {
  struct Switch {
    std::vector<std::string> trace;
    std::string before, after, limiter;
  };
  const std::vector<Switch> switches{
      {{"rms-norm-2048"}, "generic", "generic+two-hart-norm", "imbalance"},
      {{"rope-cache-512"}, "generic", "generic+rope-cache-fusion", "launch"},
      {{"add-norm-2048"}, "generic+shire-norm", "generic+shire-norm+add-norm-fusion", "launch"}};
  for (const auto& [trace, before, after, limiter] : switches) {
    SCOPED_TRACE(after);
    const json::value slow = run(trace, before);
    const int64_t gain =
        slow.at("cycles").to_number<int64_t>() - run(trace, after).at("cycles").to_number<int64_t>();
    EXPECT_GT(gain, 0);
    EXPECT_EQ(slow.at_pointer("/profile/advice/0/limiter"), json::string(limiter));
    EXPECT_GE(slow.at_pointer("/profile/advice/0/gain_cycles").to_number<int64_t>(), gain);
  }
}

TEST_F(Advice, RepeatsChangeNoCycleAndCanBeLeftOut) {
  const json::value repeated = run({"rms-norm-2048"}, "generic");
  const json::value once = run({"rms-norm-2048", "--no-what-if"}, "generic");
  EXPECT_EQ(repeated.at("cycles"), once.at("cycles"));
  EXPECT_EQ(repeated.at_pointer("/profile/advice/1/simulated"), true);
  for (const json::value& advice : once.at_pointer("/profile/advice").as_array())
    EXPECT_EQ(advice.at("simulated"), false);
}

TEST_F(Advice, NamesTheNeighboursThatCouldBeFused) {
  EXPECT_EQ(run({"rope-cache-512"}, "generic").at_pointer("/profile/advice/0/places/0"),
            "rope + set_rows (1 x)");
}

TEST_F(Advice, AStreamAtTheRateOfDramIsLeftAlone) {
  const json::value result = run({"llama32-1b-decode", "--layers", "1", "--only", "ffn_swiglu-0"}, "fused");
  EXPECT_EQ(result.at_pointer("/launches/0/limiter"), "dram");
  EXPECT_EQ(result.at_pointer("/profile/at_limit/0/kernel"), "gate_up_q8_0");
  EXPECT_TRUE(result.at_pointer("/profile/advice").as_array().empty());
}

TEST_F(Advice, AComparisonIsExplainedByWhatRoseOnTheCriticalPath) {
  const Outcome outcome = etsim({"compare", "generic+shire-norm", "generic", "--trace", "rms-norm-2048"});
  EXPECT_EQ(outcome.json.at("verdict"), "regression");
  EXPECT_EQ(outcome.json.at_pointer("/traces/0/limiters/0/limiter"), "latency");
  const json::value& line = outcome.json.at_pointer("/traces/0/lines/0");
  EXPECT_EQ(line.at("kernel"), "rms_norm_mul");
  EXPECT_GT(line.at_pointer("/cycles/change").to_number<int64_t>(), 0);
  EXPECT_THAT(page_of_last_result(), HasSubstr("Lines that moved on the critical path"));
}

TEST_F(Advice, ThePageQuotesTheSourceAsText) {
  const std::string source = write_file(scratch("k.c"), R"(
static volatile long words[1 << 14];
int entry_point(void) {
  long sum = 0;
  for (int i = 0; i < 1 << 14; i += 64) sum += words[i]; /* </td><script>x</script> */
  return sum == 1;
})");
  ASSERT_EQ(runtime::run_process({ETSIM_PROGRAM, "cc", source, "-o", scratch("k.elf")}).status, 0);
  EXPECT_EQ(etsim({"exec", scratch("k.elf"), "--minions", "1", "--profile"}).json.at("limiter"), "latency");
  const std::string page = page_of_last_result();
  EXPECT_THAT(page, HasSubstr("sum += words[i]; /* &#60;/td&#62;&#60;script&#62;"));
  EXPECT_THAT(page, testing::Not(HasSubstr("<script")));
}

}  // namespace
}  // namespace etsim::test
