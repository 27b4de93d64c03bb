// `--check`, through the program. Most kernels here make one mistake, which -DFIXED puts right.
#include <gmock/gmock.h>

#include <set>

#include "runtime/assembler.hpp"
#include "sim/text/tsv.hpp"
#include "tests/sim/program.hpp"

namespace etsim::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// With the macros of the hazard cases and the vendor's mnemonics. s0 points at 32 zeroed lines.
constexpr std::string_view kPrologue = R"(
#include "et.inc"
#ifdef FIXED
#define FIX(...) __VA_ARGS__
#else
#define FIX(...)
#endif
    .macro command csr, bits, address, stride=64
    li t6, \stride; li t5, \bits; or t5, t5, \address; csrw \csr, t5
    .endm
    .macro pause turns
    li t4, \turns
.Lpause\@: addi t4, t4, -1; bnez t4, .Lpause\@
    .endm
    lines data, 32
    .text
    .globl _start
_start:
    lla s0, data
    li s1, 42
)";

std::set<std::string> kinds(const Outcome& outcome, std::string_view list = "findings") {
  std::set<std::string> names;
  for (const auto& finding : outcome.list(list)) names.emplace(finding.at("kind").as_string());
  return names;
}

class Check : public ProgramTest {
 protected:
  // Hart 0 runs `first`, hart `other` runs `second`, and the rest return.
  struct Kernel {
    std::string first;
    std::string second = {};
    unsigned other = 2;
  };

  Outcome check_source(const std::string& body, const std::string& shires, const std::string& define,
                       const std::string& minions = "3", const std::string& threads = "1") const {
    const std::string mnemonics = kernel_source("");
    const auto source = write_file(scratch("case.S"), mnemonics.substr(0, mnemonics.find('\n')) +
                                                          std::string(kPrologue) + body + "\nreturn 0\n");
    const auto elf =
        runtime::assemble(source, {"-g", define, "-I" + source_path("tests/data/hazards").string()});
    return etsim(
        {"exec", saved(elf), "--check", "--shires", shires, "--minions", minions, "--threads", threads});
  }

  Outcome check(const Kernel& kernel, const std::string& define = "-DFAULTY") const {
    return check_source("on_hart 0, first; on_hart " + std::to_string(kernel.other) +
                            ", second; return 0\nfirst:\n" + kernel.first + "\nreturn 0\nsecond:\n" +
                            kernel.second,
                        kernel.other < 64 ? "1" : "3", define);
  }

  void expect_clean(const Kernel& kernel) const {
    const Outcome outcome = check(kernel, "-DFIXED");
    EXPECT_EQ(outcome.status, 0) << outcome.errors;
  }

  void expect_found(const Kernel& kernel, const std::string& kind, const std::string& text) const {
    const Outcome outcome = check(kernel);
    EXPECT_EQ(outcome.status, 1) << text;
    EXPECT_THAT(kinds(outcome), Contains(kind)) << outcome.errors;
    EXPECT_THAT(outcome.errors, HasSubstr(text));
    expect_clean(kernel);
  }
};

// Enough rounds of barriers, stores, flushes and polls for the checker to tidy its memory several times.
TEST_F(Check, ALongLaunchIsJudgedLikeAShortOne) {
  const auto findings = [&](int rounds, const std::string& define) {
    const Outcome outcome = check_source(R"(
        csrr s2, HARTID; srli s3, s2, 2; slli s3, s3, 7; add s3, s3, s0; addi s3, s3, 64
        bnez s2, 1f; sw s1, 0(s0); FIX(flush TO_L2, s0)
    1:  li s4, )" + std::to_string(rounds) + R"(
    2:  andi t0, s2, 3; bnez t0, 3f; sw s4, 0(s3); flush TO_L2, s3
    3:  barrier 16, 2
        andi t0, s2, 3; addi t0, t0, -2; bnez t0, 4f; evict TO_L2, s3; lw t1, 0(s3)
    4:  barrier 16, 2
        addi s4, s4, -1; bnez s4, 2b
        li t0, 31; bne s2, t0, 5f; lw t1, 0(s0)
    5:)",
                                         "1", define, "0xffff");
    std::vector<std::string> found;
    for (const auto& finding : outcome.list("findings"))
      found.emplace_back(finding.at("missing").as_string());
    return found;
  };
  EXPECT_THAT(findings(3, "-DFAULTY"), ElementsAre(HasSubstr("hart 0 must flush")));
  EXPECT_EQ(findings(8000, "-DFAULTY"), findings(3, "-DFAULTY"));
  EXPECT_THAT(findings(8000, "-DFIXED"), IsEmpty());
}

TEST_F(Check, EveryHazardCaseGivesItsKindAndNoCycleChanges) {
  const std::filesystem::path folder = source_path("tests/data/hazards");
  const std::vector<sim::TsvRow> cases = sim::read_tsv(folder / "cases.tsv");
  ASSERT_FALSE(cases.empty());
  for (const sim::TsvRow& row : cases) {
    SCOPED_TRACE(row.text("name"));
    std::vector<std::string> command{
        "exec",      saved(runtime::assemble(folder / row.text("source"), row.words("defines"))),
        "--shires",  row.text("shires"),
        "--minions", row.text("minions")};
    const Outcome plain = etsim(command);
    command.emplace_back("--check");
    const Outcome checked = etsim(command);
    EXPECT_EQ(checked.at("/cycles"), plain.at("/cycles"));
    EXPECT_THAT(kinds(checked, "notes"), IsEmpty());
    const bool clean = row.text("expected") == "clean";
    EXPECT_EQ(checked.status, clean ? 0 : 1) << checked.errors;
    if (!clean) {
      EXPECT_EQ(checked.text("/findings/0/kind"), row.text("expected"));
    }
  }
}

TEST_F(Check, AFindingNamesBothSidesThePlaceAndTheStep) {
  const Outcome outcome = check({"sw s1, 72(s0)\nsignal 2; await", "await\nlw t0, 72(s0); signal 0"});
  ASSERT_THAT(kinds(outcome), ElementsAre("stale-read"));
  EXPECT_EQ(outcome.at("/findings/0/hart"), 2);
  EXPECT_EQ(outcome.at("/findings/0/other/hart"), 0);
  EXPECT_THAT(outcome.text("/findings/0/source"), HasSubstr("case.S:28"));
  EXPECT_THAT(outcome.text("/findings/0/other/source"), HasSubstr("case.S:23"));
  EXPECT_EQ(outcome.text("/findings/0/place"), "'data'");
  EXPECT_EQ(outcome.at("/findings/0/offset"), 72);
  EXPECT_THAT(outcome.text("/findings/0/missing"),
              AllOf(HasSubstr("hart 0"), HasSubstr("flush_va to the L2")));
}

TEST_F(Check, FindsStaleReadsOfEveryKind) {
  expect_found(
      {"await; sw s1, 16(s0); flush TO_L3, s0; signal 64",
       "flw.ps f0, 0(s0); signal 0; await; evict TO_L2, s0; FIX(evict TO_L3, s0); flw.ps f0, 0(s0)", 64},
      "stale-read", "evict_va to the L3");
  expect_found(
      {"sw s1, 0(s0); FIX(flush TO_L2, s0); fence; command tensor_load, 0, s0; csrwi tensor_wait, 0"},
      "stale-read", "hart 0 must flush");
  expect_found({"lw t0, 0(s0); fence; SBL(s1, s0); fence; FIX(evict TO_L2, s0); lw t0, 0(s0)"}, "stale-read",
               "hart 0 must evict");
  expect_found({"li t0, 1; sw t0, 0(s0); FIX(evict TO_L3, s0); fence; AMOADDG_W(t1, t0, s0)"}, "stale-read",
               "flush_va to the L3");
  expect_found({"sw s1, 0(s0); FIX(flush TO_L2, s0); barrier 2, 1; barrier 2, 1",
                "barrier 2, 1; lw t0, 0(s0); barrier 2, 1"},
               "stale-read", "written by hart 0");
}

TEST_F(Check, AnAtomicFlagOrdersTheDataBeforeIt) {
  expect_found(
      {"sw s1, 64(s0); addi t0, s0, 64; FIX(flush TO_L3, t0); fence; AMOSWAPG_W(zero, s1, s0); await",
       "1: AMOORG_W(t0, zero, s0); beqz t0, 1b; lw t0, 64(s0); signal 0", 64},
      "stale-read", "'data' + 64");
}

TEST_F(Check, ALoadMayNotOverwriteOperandsThatAreStillRead) {
  const std::string start = "command tensor_load, 15, s0; csrwi tensor_wait, 0; command tensor_fma, 1, zero;";
  const std::string load = "command tensor_load, 15, s0; csrwi tensor_wait, 0";
  expect_found({start + "FIX(csrwi tensor_wait, 7);" + load}, "missing-wait", "tensor_wait 7");
  expect_clean({start + "fmv.x.w t0, f0;" + load});
  expect_clean({start + "command tensor_load, (16 << 53), s0; csrwi tensor_wait, 0"});
}

TEST_F(Check, ADroppedCommandIsFoundUnlessTheHartAsks) {
  expect_found({"command tensor_load, (3 << 59), s0; FIX(csrr t0, tensor_error)"}, "dropped-command",
               "a transform");
  expect_found({"li t0, 64; command tensor_load, 0, t0; csrwi tensor_wait, 0; FIX(csrr t0, tensor_error)"},
               "dropped-command", "stay in memory");
}

TEST_F(Check, AVectorThatALoopNeedsAgainMayNotBeCut) {
  expect_found({R"(fbcx.ps f1, s1; li s2, 2
      1: flw.ps f2, 0(s0); fmul.ps f2, f2, f1; fsw.ps f2, 0(s0); flw f1, 64(s0); FIX(fbcx.ps f1, s1)
      addi s2, s2, -1; bnez s2, 1b)"},
               "clobbered-register", "lanes 1 to 7 of f1");
  expect_found({"flw.ps f8, 0(s0); fsw f8, -4(sp); flw f8, -4(sp); FIX(flw.ps f8, 0(s0)); fsw.ps f8, 0(s0)"},
               "clobbered-register", "lanes 1 to 7 of f8");
  const Outcome meant =
      check({"flw.ps f1, 0(s0); fmv.w.x f1, s1; frcp.ps f1, f1; fsw f1, 0(s0)\n"
             "flw.ps f2, 0(s0); fsw.ps f2, 0(s0); fmv.w.x f2, zero; fsw.ps f2, 0(s0)"});
  EXPECT_THAT(kinds(meant), IsEmpty());
  EXPECT_THAT(kinds(meant, "notes"), IsEmpty());
  const Outcome guessed = check({"flw.ps f2, 0(s0); fsw.ps f2, 0(s0); fmv.w.x f2, s1; fsw.ps f2, 0(s0)"});
  EXPECT_EQ(guessed.status, 0);
  EXPECT_THAT(kinds(guessed, "notes"), ElementsAre("clobbered-register"));
}

TEST_F(Check, WritersOfOneLineNeedAnOrderEvenIfTheyHappenToTakeTurns) {
  expect_found({"sw s1, 0(s0); evict TO_L2, s0; FIX(signal 2)", "pause 2000; FIX(await); sw s1, 4(s0)"},
               "lost-write", "in no order");
}

// The first arrivals at this barrier queue behind the counter's miss to DRAM.
TEST_F(Check, AtomicsThatWaitForTheirLineStillOrderEveryShire) {
  const std::string body = R"(
    lines counter
    csrr s2, HARTID; andi t0, s2, 1; bnez t0, 3f
    add s2, s2, s0; fbcx.ps f0, s1; command tensor_store, (3 << 55), s2
    li t0, 0x80040000; AMOSWAPG_W(zero, s1, t0)
    FIX(csrwi tensor_wait, 8)
    lla s3, counter; li t0, 1; AMOADDG_W(t1, t0, s3); li t2, 32
1:  AMOORG_W(t1, zero, s3); bne t1, t2, 1b
2:  lw t0, 0(s0); addi s0, s0, 64; addi t2, t2, -1; bnez t2, 2b
3:)";
  const Outcome fixed = check_source(body, "0xffffffff", "-DFIXED", "1");
  EXPECT_EQ(fixed.status, 0) << fixed.errors;
  EXPECT_THAT(kinds(check_source(body, "0xffffffff", "-DFAULTY", "1")), Contains("missing-wait"));
}

TEST_F(Check, PollingWithAnEvictIsRightOnlyIfTheWriterFlushes) {
  expect_found(
      {"pause 300; sw s1, 0(s0); FIX(flush TO_L3, s0)", "1: evict TO_L3, s0; lw t0, 0(s0); beqz t0, 1b", 64},
      "stale-read", "hart 0 must flush");
  expect_clean({"sw s1, 0(s0); signal 2; pause 300; flush TO_L2, s0",
                "await; 1: evict TO_L2, s0; lw t0, 0(s0); beqz t0, 1b"});
}

TEST_F(Check, AnOldCopyIsHarmlessWhereItsBytesAreRight) {
  expect_clean({"await; sw zero, 0(s0); sw s1, 4(s0); flush TO_L2, s0; signal 2",
                "lw t0, 0(s0); signal 0; await; lw t0, 0(s0); lw t0, 8(s0)"});
}

TEST_F(Check, FindsWritesThatOnlyTheFirmwaresEvictionLoses) {
  expect_found({"sw s1, 0(s0)", "FIX(addi s0, s0, 64); sw s1, 4(s0)", 64}, "lost-write", "global stores");
  expect_found({"sw s1, 0(s0)", "FIX(addi s0, s0, 64); li t0, 7; sw t0, 0(s0)", 64}, "lost-write",
               "same bytes");
  expect_found({"amoaddl.w t0, s1, (s0)", "FIX(addi s0, s0, 64); amoaddl.w t0, s1, (s0)", 64}, "lost-write",
               "same bytes");
  expect_found({"sw s1, 0(s0); fence; FIX(evict TO_L2, s0); csrwi ucache_control, 1"}, "lost-write",
               "its mode");
}

TEST_F(Check, ShiresThatRepeatEachOthersWorkInPlaceAreANote) {
  const std::string work = "lw t0, 0(s0); add t0, t0, s1; sw t0, 0(s0); sw t0, 4(s0)";
  const Outcome outcome = check({work, "pause 4000; " + work, 64});
  EXPECT_EQ(outcome.status, 0) << outcome.errors;
  EXPECT_THAT(kinds(outcome), IsEmpty());
  EXPECT_THAT(kinds(outcome, "notes"), ElementsAre("identical-writes"));
}

TEST_F(Check, FindsMissingWaits) {
  expect_found({"command tensor_load, 0, s0, 65; csrwi tensor_wait, 0; FIX(csrwi tensor_wait, 1);"
                "csrwi tensor_fma, 1; csrwi tensor_wait, 7"},
               "missing-wait", "tensor_wait 1");
  expect_found({"command tensor_load_l2, 0, s0; FIX(csrwi tensor_wait, 2); pause 900; li t0, 0xbf800000; lw "
                "t0, 0(t0)"},
               "missing-wait", "tensor_wait 2");
  expect_found({"command EVICT_VA, (1 << 58), s0; FIX(csrwi tensor_wait, 6); lw t0, 0(s0)"}, "missing-wait",
               "evicted by");
  expect_found({"sw s1, 0(s0); fence; command FLUSH_VA, (1 << 58), s0; FIX(csrwi tensor_wait, 6); signal 2",
                "await; pause 900; lw t0, 0(s0)"},
               "missing-wait", "tensor_wait 6 before it signals");
  expect_found({"fbcx.ps f0, s1; command tensor_store, (3 << 55), s0; FIX(csrwi tensor_wait, 8); signal 2",
                "await; pause 900; lw t0, 0(s0)"},
               "missing-wait", "tensor_wait 8 before it signals");
}

TEST_F(Check, FindsDroppedAddressBits) {
  expect_found({"addi s0, s0, 32; FIX(addi s0, s0, 32); command tensor_load, 0, s0"}, "misaligned-tensor",
               "address to 64");
  expect_found({"li t6, 96; FIX(li t6, 128); ori t0, s0, 1; csrw tensor_load, t0"}, "misaligned-tensor",
               "stride to 64");
  expect_found({"addi s0, s0, 16; FIX(addi s0, s0, 16); command tensor_store, (1 << 55), s0"},
               "misaligned-tensor", "address to 32");
}

TEST_F(Check, FindsMemoryThatIsUnwrittenOrNobodys) {
  expect_found({"FIX(sd s1, -64(sp)); ld t0, -64(sp)"}, "uninitialised-read", "hart 0's stack");
  expect_found({"li t0, OWN_SCRATCHPAD; FIX(sw s1, 0(t0)); lw t0, 0(t0)"}, "uninitialised-read",
               "scratchpad");
  expect_found({"addi s0, s0, 2044; FIX(addi s0, s0, -4); sw s1, 4(s0)"}, "out-of-bounds", "writes outside");
  expect_found({"li t0, 1 << 20; FIX(li t0, 0); add t0, t0, s0; lw t0, 0(t0)"}, "out-of-bounds",
               "reads outside");
}

TEST_F(Check, FindsABarrierLeftHalfFull) {
  expect_found({"li t0, 1 << 5 | 3; csrw FLB, t0", "li t0, 1 << 5 | 3; FIX(csrw FLB, t0)"}, "leftover-credit",
               "barrier 3 of shire 0, which is left at a count of 1 of 2");
}

TEST_F(Check, MeasuresTheStack) {
  EXPECT_EQ(check({"addi sp, sp, -1024; sd s1, -8(sp)"}).at("/check/peak_stack_bytes"), 32 + 1024 + 8);
  EXPECT_EQ(check({"addi sp, sp, -2048; addi sp, sp, -2048; addi sp, sp, -32"}).status, 0);
  EXPECT_THAT(kinds(check({"addi sp, sp, -2048; addi sp, sp, -2048; sd s1, -40(sp)"})),
              ElementsAre("stack-overflow"));
}

TEST_F(Check, AHangSaysWhatItWaitsFor) {
  EXPECT_THAT(check({"barrier 3, 1", "barrier 3, 1"}).errors,
              HasSubstr("barrier 0 of its shire stands at 2"));
  EXPECT_THAT(check({"signal 2, 1", "await"}).errors, HasSubstr("it has one on counter 1"));
}

TEST_F(Check, TheWholeChipsMistakeIsOneFindingOnAnyNumberOfThreads) {
  const std::string body = "csrr t0, HARTID; add t0, t0, s0; sb s1, 0(t0)";
  const Outcome one = check_source(body, "0xffffffff", "-DFAULTY", "0xffffffff", "1");
  ASSERT_EQ(one.list("findings").size(), 1) << one.errors;
  EXPECT_GT(one.at("/findings/0/harts"), 1);
  const Outcome three = check_source(body, "0xffffffff", "-DFAULTY", "0xffffffff", "3");
  EXPECT_EQ(one.list("findings"), three.list("findings"));
}

TEST_F(Check, OurKernelsAreClean) {
  for (const std::string kernels : {"generic", "fused"}) {
    std::vector<std::string> command{"run",       source_path("tests/data/tiny-llama.json"),
                                     "--kernels", kernels,
                                     "--layers",  "1",
                                     "--set",     "chip.shires=2"};
    const Outcome plain = etsim(command);
    command.emplace_back("--check");
    const Outcome checked = etsim(command);
    EXPECT_EQ(checked.status, 0) << checked.errors;
    EXPECT_THAT(kinds(checked, "notes"), IsEmpty());
    EXPECT_EQ(checked.at("/check/launches"), checked.list("launches").size());
    EXPECT_EQ(checked.at("/cycles"), plain.at("/cycles"));
  }
}

TEST_F(Check, CoversTheTimedLaunchesOfASampleAndIsRefusedUntimed) {
  const Outcome sampled = etsim(
      {"run", source_path("tests/data/tiny-llama.json"), "--set", "chip.shires=2", "--sample", "--check"});
  EXPECT_EQ(sampled.status, 0) << sampled.errors;
  EXPECT_LT(sampled.at("/check/launches"), sampled.list("launches").size());
  EXPECT_THAT(sampled.output, HasSubstr("timed launches of"));
  expect_refusal({"run", "--check", "--untimed"}, "excludes");
}

}  // namespace
}  // namespace etsim::test
