#include <gmock/gmock.h>

#include <boost/json/serialize.hpp>

#include "runtime/assembler.hpp"
#include "sim/text/tsv.hpp"
#include "tests/sim/program.hpp"

namespace etsim::test {
namespace {

using testing::HasSubstr;

class Exec : public ProgramTest {
 protected:
  Outcome exec(const runtime::ElfFile& elf, std::vector<std::string> options = {}) const {
    options.insert(options.begin(), {"exec", saved(elf)});
    return etsim(options);
  }
};

TEST_F(Exec, ReportsCyclesInstructionsAndReturns) {
  const auto elf = assemble_text("csrr t0, 0xcd0\nandi t0, t0, 1\nreturn_register t0");
  const Outcome shire = exec(elf);
  ASSERT_EQ(shire.status, 0) << shire.errors;
  EXPECT_EQ(shire.json.at("returns"), boost::json::parse(R"({"0": 32, "1": 32})"));
  EXPECT_EQ(shire.at("/instructions"), 64 * 6);
  EXPECT_GT(shire.at("/cycles"), 12);
  EXPECT_LT(shire.at("/cycles"), shire.at("/launch_cycles"));
  EXPECT_TRUE(shire.list("findings").empty());
  EXPECT_EQ(exec(elf, {"--shires", "0x5", "--minions", "010"}).at("/returns/0"), 2 * 2);
}

TEST_F(Exec, NamesItsCard) {
  const auto elf = assemble_text("nop");
  EXPECT_EQ(exec(elf).text("/card"), "yaroslavvb");
  const Outcome slower = exec(elf, {"--set", "card=Marty1885"});
  EXPECT_EQ(slower.text("/card"), "marty1885");
  EXPECT_GT(slower.at("/config/dram.line_interval_ps"), soc::Config().dram.line_interval_ps);
  EXPECT_THAT(slower.output, HasSubstr("Card:          marty1885"));
  EXPECT_EQ(exec(elf, {"--set", "dram.line_interval_ps=9000"}).text("/card"), "custom");
  expect_refusal({"config", "--set", "card=mine"}, "card takes yaroslavvb or marty1885");
}

TEST_F(Exec, SaysWhereTheModelIsKnownToBeOffAndSoDoesCompare) {
  const auto run = [&](const char* probe, std::vector<std::string> defines) {
    defines.emplace_back("-DITER=1");
    return exec(runtime::assemble(source_path("probes/hardware") / probe, defines),
                {"--shires", "0xffffffff"});
  };
  const Outcome padded = run("tiles.c", {"-O2", "-DM=2048", "-DK=256", "-DN=1", "-DROW=1088", "-DPLANE=0"});
  ASSERT_EQ(padded.status, 0) << padded.errors;
  EXPECT_TRUE(padded.list("known_errors").empty());
  EXPECT_EQ(run("copy.S", {"-DBYTES=2097152", "-DLINES=16", "-DLIMIT=0"}).text("/known_errors/0/regime"),
            "shared-lines");

  const Outcome crowded = run("tiles.c", {"-O2", "-DM=2048", "-DK=2048", "-DN=1", "-DSPLIT=8"});
  EXPECT_EQ(crowded.text("/known_errors/0/regime"), "crowded-homes");
  EXPECT_THAT(crowded.output, HasSubstr("Accuracy:      The model is known to be off"));
  const std::string file = write_file(scratch("crowded.json"), boost::json::serialize(crowded.json));
  EXPECT_THAT(etsim({"compare", file, file}).output, HasSubstr("Head: The model is known to be off"));
}

TEST_F(Exec, UntimedIsMarkedAndHasNoCycles) {
  const Outcome outcome = exec(assemble_text("return 7"), {"--untimed"});
  EXPECT_EQ(outcome.text("/mode"), "untimed");
  EXPECT_EQ(outcome.at("/returns/7"), 64);
  EXPECT_FALSE(outcome.has("cycles"));
  EXPECT_THAT(outcome.output, HasSubstr("Untimed"));
}

TEST_F(Exec, ATrapNamesItsSourceLine) {
  const Outcome outcome = exec(assemble_text("nop\nfdiv.s f0, f1, f2", {"-g"}));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.errors, HasSubstr("illegal-instruction: hart 0"));
  EXPECT_THAT(outcome.errors, HasSubstr("kernel.S:2"));
  EXPECT_THAT(outcome.text("/findings/0/source"), HasSubstr("kernel.S:2"));
}

TEST_F(Exec, EndlessLoopsEnd) {
  const auto counting = assemble_text("1: addi t0, t0, 1\nbnez t0, 1b");
  for (const Outcome& outcome : {exec(assemble_text("1: j 1b")), exec(counting, {"--max-cycles", "20000"}),
                                 exec(counting, {"--max-cycles", "20000", "--untimed"})}) {
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.text("/findings/0/kind"), testing::AnyOf("cycle-limit", "deadlock"));
  }
}

TEST_F(Exec, RefusesBadInput) {
  const std::string elf = saved(assemble_text("nop"));
  expect_refusal({"exec", scratch("absent.elf")}, "absent.elf: cannot read");
  expect_refusal({"exec", scratch("")}, "Is a directory");
  expect_refusal({"exec", source_path("LICENSE")}, "not an ELF file");
  expect_refusal({"exec", elf, "--shires", "0"}, "--shires");
  expect_refusal({"exec", elf, "--shires", "0x200000000"}, "--shires");
  expect_refusal({"exec", elf, "--minions", "ff"}, "--minions");
  expect_refusal({"exec", elf, "--threads", "-1"}, "--threads");
  expect_refusal({"exec", elf, "--shires", "4", "--set", "chip.shires=2"}, "chip.shires = 2");
}

TEST_F(Exec, NeverWritesItsResultOverItsInputOrIntoNowhere) {
  const std::string elf = saved(assemble_text("nop"));
  for (const std::string& result : {elf, scratch("absent/result.json").string(), scratch("").string()}) {
    const runtime::ProcessResult outcome =
        runtime::run_process({ETSIM_PROGRAM, "exec", elf, "--json", result});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.errors, HasSubstr("cannot write"));
    EXPECT_EQ(outcome.output, "") << "the refusal comes before the run";
  }
  EXPECT_NO_THROW(runtime::ElfFile::read(elf));
}

TEST_F(Exec, SpeedKernelsGiveTheChecksumsOfTheVendorsSimulator) {
  const std::map<std::string, std::string> checksums{
      {"integer.S", "945364204"}, {"vector.S", "39929990"}, {"q8dot.S", "317479790"}};
  for (const auto& [source, checksum] : checksums) {
    const auto elf = runtime::assemble(source_path("probes/speed") / source, {"-DITER=10", "-DCHECKSUM"});
    const boost::json::value expected = boost::json::object{{checksum, 128}};
    EXPECT_EQ(exec(elf, {"--shires", "3"}).json.at("returns"), expected) << source;
    EXPECT_EQ(exec(elf, {"--shires", "3", "--untimed"}).json.at("returns"), expected) << source;
  }
}

TEST_F(Exec, HazardsGoWrongAndTheirTwinsAreRight) {
  const std::filesystem::path folder = source_path("tests/data/hazards");
  const std::vector<sim::TsvRow> cases = sim::read_tsv(folder / "cases.tsv");
  ASSERT_EQ(cases.size(), 38);
  for (const sim::TsvRow& row : cases) {
    SCOPED_TRACE(row.text("name"));
    const Outcome outcome = exec(runtime::assemble(folder / row.text("source"), row.words("defines")),
                                 {"--shires", row.text("shires"), "--minions", row.text("minions")});
    const std::string& expected = row.text("expected");
    // The card itself lets the last two pass.
    if (expected == "clean" || expected == "leftover-credit" || expected == "stack-overflow") {
      EXPECT_EQ(outcome.status, 0) << outcome.errors;
      continue;
    }
    ASSERT_EQ(outcome.status, 1) << outcome.errors;
    if (row.text("name") == "stale_spin") {
      EXPECT_THAT(outcome.text("/findings/0/kind"), testing::AnyOf("cycle-limit", "deadlock"));
    } else if (expected == "stale-read" || expected == "lost-write") {
      EXPECT_TRUE(outcome.json.at("returns").as_object().contains("-1")) << "the kernel saw no wrong value";
    } else {
      EXPECT_EQ(outcome.text("/findings/0/kind"), expected);
      EXPECT_THAT(outcome.errors, HasSubstr(expected));
    }
  }
}

TEST_F(Exec, RunsWhatCcBuildsFromCCppAndTheVendorsMnemonics) {
  const std::string c = write_file(scratch("a b.c"), R"(
      int doubled(int);
      int entry_point(void *params, void *env) { return doubled(VALUE); })");
  const std::string cpp = write_file(scratch("b.cpp"), R"cpp(
    extern "C" int doubled(int x) {
      asm("fbcx.ps f0, %0; fadd.pi f0, f0, f0; fmvz.x.ps %0, f0, 7" : "+r"(x) : : "f0");
      return x;
    })cpp");
  const std::string elf = scratch("k.elf");
  const auto built = runtime::run_process({ETSIM_PROGRAM, "cc", "-DVALUE=21", c, "-o", elf, cpp, "-Wall"});
  ASSERT_EQ(built.status, 0) << built.errors;
  EXPECT_EQ(built.errors, "");
  EXPECT_EQ(etsim({"exec", elf}).at("/returns/42"), 64);

  const auto broken = runtime::run_process({ETSIM_PROGRAM, "cc", c, "-o", elf});
  EXPECT_EQ(broken.status, 2);
  EXPECT_THAT(broken.errors, HasSubstr("a b.c:3"));
}

}  // namespace
}  // namespace etsim::test
