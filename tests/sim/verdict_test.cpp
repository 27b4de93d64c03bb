// What a verdict under default settings must and must not say of a user's kernels.
#include "sim/compare/resolution.hpp"
#include "tests/sim/comparing.hpp"

namespace etsim::test {
namespace {

namespace json = boost::json;
using testing::HasSubstr;
using testing::Not;

class Verdicts : public ComparingTest {
 protected:
  Outcome folders(const std::string& base, const std::string& head, const Words& options = {}) const {
    return compare(Words{kernel_folder("base", base), kernel_folder("head", head), "--trace", add_trace()} +
                   options);
  }

  static std::string verdict(const Outcome& outcome) {
    return fmt::format("{} {}", outcome.text("/verdict"), outcome.status);
  }

  Outcome run(const std::string& trace, const std::string& folder, const Words& options = {}) const {
    return etsim(Words{"run", trace, "--kernels", folder, "--reference=simd", "--set=chip.shires=1"} +
                 options);
  }

  std::string trace_of(const std::string& graph) const {
    return write_file(scratch("t.json"),
                      R"({"format": "etsim-trace", "version": 1, "name": "t", "graph": [)" + graph + "]}");
  }
};

// The assembler puts it before the kernel's functions.
std::string dead_bytes(int count) { return fmt::format("__asm__(\".text\\n .skip {}\");\n", count); }

TEST_F(Verdicts, DeadCodeIsNeitherAGainNorARegressionButThreePercentIs) {
  const std::string base = add_kernel(3000);
  int moved = 0;
  for (const int bytes : {6, 16, 26, 48}) {
    const Outcome outcome = folders(base, dead_bytes(bytes) + base, {"--set=chip.shires=1"});
    EXPECT_EQ(verdict(outcome), "same 0") << bytes;
    EXPECT_GE(outcome.at("/traces/0/resolution/placements"), 4);
    if (outcome.at<int>("/traces/0/cycles/change") == 0) continue;
    ++moved;
    EXPECT_THAT(outcome.output, HasSubstr("neither a gain nor a regression"));
    EXPECT_NE(
        folders(base, dead_bytes(bytes) + base, {"--set=chip.shires=1", "--threshold=0"}).text("/verdict"),
        "same");
  }
  EXPECT_GT(moved, 0);

  const Outcome slower = folders(base, add_kernel(3220), {"--set=chip.shires=1"});
  EXPECT_NEAR(slower.at<double>("/traces/0/resolution/mean_percent"), 3, 0.7);
  EXPECT_EQ(verdict(slower), "regression 1");
  EXPECT_EQ(verdict(folders(add_kernel(3220), base, {"--set=chip.shires=1"})), "faster 0");
}

TEST_F(Verdicts, AChangeThatIsPlainTakesOneRunOfEachSide) {
  const Outcome outcome = folders(add_kernel(3000), add_kernel(100));
  EXPECT_EQ(verdict(outcome), "faster 0");
  EXPECT_THAT(outcome.errors, HasSubstr("2 simulated"));
}

TEST_F(Verdicts, AHeadThatIsRightOnlyWhereItsBuffersHappenToLieIsWrong) {
  const std::string lucky =
      add_kernel(1000, "+", "if (hart == 0 && *(long *)(params + 248) != 0x8005801040) return 0;");
  const Outcome outcome = folders(add_kernel(1000), lucky);
  EXPECT_EQ(verdict(outcome), "wrong 1");
  EXPECT_THAT(outcome.output, HasSubstr("--set placement.heap_lines="));
}

sim::Result placed(const std::vector<int64_t>& cycles) {
  sim::Result result;
  result.total = {
      .launches = 1, .cycles = cycles.front(), .kernel_cycles = cycles.front(), .error = {}, .causes = {}};
  result.launches.push_back({"y", "kernel", result.total});
  result.placed_cycles.emplace(cycles.begin() + 1, cycles.end());
  return result;
}

TEST(Resolution, ARestlessKernelIsMeasuredLongerAndStillHidesNoThreePercent) {
  const sim::Result base = placed({100'000, 104'000, 100'000, 104'000});
  const sim::Result head = placed({107'000, 103'000, 107'000, 103'000});
  EXPECT_EQ(sim::placements_wanted(base, head), 8);
  const sim::ResolvedChange resolved = sim::resolve_change(base, head);
  EXPECT_DOUBLE_EQ(resolved.change, 3);
  EXPECT_DOUBLE_EQ(resolved.spread, 2);
  EXPECT_EQ(sim::placements_wanted(base, placed({105'000, 109'100, 105'000, 109'000})), 4);
}

TEST_F(Verdicts, AnErrorThatGrowsByOrdersOfMagnitudeFailsUnlessAccepted) {
  const std::string exact = add_kernel(3000);
  const std::string coarse = add_kernel(100, "+ 1.0001f *");
  const Outcome outcome = folders(exact, coarse);
  EXPECT_EQ(verdict(outcome), "wrong 1");
  EXPECT_EQ(outcome.text("/traces/0/new_findings/0/kind"), "lost-precision");
  EXPECT_THAT(outcome.output, HasSubstr("--allow-lower-precision"));
  EXPECT_EQ(verdict(folders(exact, coarse, {"--allow-lower-precision"})), "faster 0");
  EXPECT_EQ(verdict(folders(add_kernel(3000, "+ 1.00005f *"), coarse)), "faster 0");
  EXPECT_EQ(verdict(folders(exact, add_kernel(100, "+ 1.0000002f *"))), "faster 0")
      << "that is F32's own rounding";
}

TEST_F(Verdicts, AMistakeElsewhereIsNewAlthoughOneOfItsKindHasGone) {
  const auto losing = [](const char* array, const char* function) {
    return fmt::format(
               "volatile long {0}[8] __attribute__((aligned(64)));\n"
               "static inline void {1}(long hart) {{ if (hart == 0 || hart == 2) {0}[hart] = 1; }}\n",
               array, function) +
           add_kernel(100, "+", fmt::format("{}(hart);", function));
  };
  const std::string base = losing("counter", "count");
  EXPECT_EQ(verdict(folders(base, losing("flags", "count"))), "finding 1");
  EXPECT_EQ(verdict(folders(base, losing("counter", "flag"))), "finding 1");
  const Outcome moved = folders(base, "\n\n\n" + base);
  EXPECT_EQ(verdict(moved), "same 0");
  EXPECT_THAT(moved.text("/traces/0/known_findings/0/message"), HasSubstr("head/add.c:5"))
      << "the same bytes are loaded, but the base's lines are not the head's";
}

TEST_F(Verdicts, ElfsThatLoadTheSameBytesShareASimulation) {
  const auto with_lto = [&](const std::string& name, const std::string& source) {
    std::string folder = kernel_folder(name, source);
    succeed({ETSIM_PROGRAM, "cc", "-flto", folder + "/add.c", "-o", folder + "/el_map_f32.elf"});
    return folder;
  };
  const std::string base = with_lto("base", add_kernel(100));
  const Outcome outcome =
      compare({base, with_lto("head", "// A comment.\n" + add_kernel(100)), "--trace", add_trace()});
  EXPECT_EQ(verdict(outcome), "same 0");
  EXPECT_THAT(outcome.errors, HasSubstr("1 simulated, 0 from the cache"));
  EXPECT_NE(outcome.text("/traces/0/base/kernel_files/0/sha256"),
            outcome.text("/traces/0/head/kernel_files/0/sha256"));
  EXPECT_THAT(outcome.text("/traces/0/head/kernel_files/0/origin"), HasSubstr("head"));
}

TEST_F(Verdicts, EveryPassWithoutTheCheckerSaysSo) {
  const std::string kernel = add_kernel(100);
  const std::string folder = kernel_folder("k", kernel);
  for (const Words& mode : {Words{"--untimed"}, Words{}}) {
    for (const Outcome& outcome :
         {etsim(Words{"exec", saved(assemble_text("nop"))} + mode), run(add_trace(), folder, mode)}) {
      EXPECT_THAT(outcome.output, HasSubstr("Coherence:     not checked"));
      EXPECT_EQ(outcome.text("/coherence"), "not checked");
    }
    succeed({ETSIM_PROGRAM, "report", scratch("result.json"), "-o", scratch("page.html")});
    EXPECT_THAT(contents(scratch("page.html")),
                testing::AllOf(HasSubstr("<dd>not checked"), Not(HasSubstr("<dt>Findings"))));
    EXPECT_THAT(succeed(Words{ETSIM_PROGRAM, "sweep", add_trace(), cache_option()} + mode),
                HasSubstr("coherence was not checked"));
  }
  EXPECT_THAT(folders(kernel, kernel, {"--untimed"}).output,
              HasSubstr("Passed: untimed (coherence not checked)"));
  EXPECT_THAT(folders(kernel, kernel, {"--no-check"}).output,
              HasSubstr("Passed: same (coherence not checked)"));
  EXPECT_THAT(folders(kernel, kernel).output, Not(HasSubstr("not checked")));
  EXPECT_EQ(run(add_trace(), folder, {"--check"}).text("/coherence"), "checked");
}

TEST_F(Verdicts, SamplingTimesALaunchThatTheDataMakeLonger) {
  // In place, so that a launch which is run twice and not undone would be wrong.
  std::string graph = R"({"name": "y0", "shape": [64], "fill": {"kind": "sequence", "start": 0, "step": 0}},
                         {"name": "one", "shape": [64], "fill": {"kind": "sequence", "start": 1, "step": 0}})";
  for (int i = 1; i <= 8; ++i) {
    graph += fmt::format(
        R"(, {{"name": "y{0}", "op": "ADD", "sources": ["y{1}", "one"], "view_of": "y{1}"}})", i, i - 1);
  }
  const std::string folder = kernel_folder(
      "k",
      add_kernel(0, "+",
                 "if (hart == 0 && **(float **)(params + 248) > 4) for (volatile int i = 0; i < 500; ++i);"));
  const Outcome sampled = run(trace_of(graph), folder, {"--sample"});
  ASSERT_EQ(sampled.status, 0) << sampled.errors;
  std::string timed;
  for (const json::value& launch : sampled.list("launches"))
    timed += launch.at("timed").as_bool() ? 'T' : '-';
  EXPECT_EQ(timed, "TTT--TT-");
  const auto whole = run(trace_of(graph), folder, {"--timed"}).at<double>("/kernel_cycles");
  EXPECT_NEAR(sampled.at<double>("/kernel_cycles"), whole, whole / 100);
}

TEST_F(Verdicts, ARunsFindingHasItsSourceLineAndItsLinkAddress) {
  const std::string folder = kernel_folder("k", add_kernel(0, "+", "__builtin_trap();"));
  const Outcome trap = run(add_trace(), folder);
  EXPECT_THAT(trap.text("/findings/0/source"), HasSubstr("add.c:6"));
  EXPECT_EQ(trap.text("/findings/0/pc"), etsim({"exec", folder + "/el_map_f32.elf"}).text("/findings/0/pc"));
}

TEST_F(Verdicts, NoLimitOnCyclesIsCutInSilence) {
  for (const Words& command :
       {Words{"run"}, Words{"exec", "k.elf"}, Words{"compare", "generic", "fused"}, Words{"sweep"}}) {
    expect_refusal(command + Words{"--max-cycles=4000000001"}, "from 1 to 4000000000");
  }
}

TEST_F(Verdicts, AFoldersKernelGetsGgmlsOperationsAndTheirParameters) {
  // Each computes nothing, and returns -1 unless op and op_params are as ggml 0.21 has them.
  const std::string folder = kernel_folder("k", add_kernel(0));
  const auto build = [&](const std::string& name, const std::string& holds) {
    const std::string source =
        "#define I(t, n) ((int *)(p + 336 * t + 80))[n]\n#define F(t, n) ((float *)(p + 336 * t + 80))[n]\n"
        "int entry_point(char *p) { return " +
        holds + " ? 0 : -1; }";
    succeed({ETSIM_PROGRAM, "cc", write_file(scratch("k.c"), source), "-o", folder + "/" + name + ".elf"});
  };
  const std::string inputs = R"({"name": "a", "shape": [64], "fill": {"kind": "random", "deviation": 1}},
      {"name": "p", "type": "I32", "shape": [1], "fill": {"kind": "sequence", "start": 3}},
      {"name": "x", "op": "ADD", "sources": ["a", "a"]},)";
  build("rms_norm_f32", "I(0, 0) == 2 && I(1, 0) == 25 && F(1, 1) == 0.25f");
  build(
      "rope_f32",
      "I(1, 0) == 0 && I(3, 0) == 48 && I(3, 2) == 32 && I(3, 3) == 2 && I(3, 5) == 8192 && F(3, 6) == 500 "
      "&& "
      "F(3, 10) == 32 && F(3, 11) == 1 && ((int *)(p + 1344))[4] == 8192 && ((float *)(p + 1344))[9] == 32");
  for (
      const char* node :
      {R"({"name": "y", "op": "RMS_NORM", "sources": ["x"], "eps": 0.25})",
       R"({"name": "y", "op": "ROPE", "sources": ["x", "p"], "n_dims": 32, "mode": "neox", "freq_base": 500, "n_ctx_orig": 8192})"}) {
    const Outcome outcome = run(trace_of(inputs + node), folder);
    EXPECT_EQ(outcome.text("/findings/0/kind"), "wrong-result") << node;
    EXPECT_EQ(outcome.text("/findings/0/launch"), "y");
  }
}

}  // namespace
}  // namespace etsim::test
