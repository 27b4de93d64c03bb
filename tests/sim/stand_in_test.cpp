// The stand-in for the vendor's runtime, under the client in stand_in/.
#include <gmock/gmock.h>

#include <csignal>

#include "runtime/os/hash.hpp"
#include "tests/sim/program.hpp"

namespace etsim::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using Words = std::vector<std::string>;

constexpr int kFirstSum = 63 * 64 / 2;

class StandIn : public ProgramTest {
 protected:
  void SetUp() override { build(kernel_); }

  static void succeed(const Words& command) {
    const runtime::ProcessResult step = runtime::run_process(command);
    ASSERT_EQ(step.status, 0) << step.output << step.errors;
  }

  static void build(const fs::path& elf, const std::string& option = "-O2") {
    succeed({ETSIM_PROGRAM, "cc", source_path("tests/sim/stand_in/kernels/scale.c"), option, "-o", elf});
  }

  // Runs in the scratch folder, where the result has its default name.
  Outcome client(const Words& steps, const Words& variables = {}) const {
    const fs::path result = scratch("etsim-result.json");
    fs::remove(result);
    Words command{
        "env", "-i", "-C", scratch(""), "ETSIM_THREADS=1", "ETSIM_CACHE=" + scratch("cache").string()};
    command.insert(command.end(), variables.begin(), variables.end());
    command.insert(command.end(), {program_, kernel_});
    command.insert(command.end(), steps.begin(), steps.end());
    Outcome outcome{runtime::run_process(command), {}};
    if (fs::exists(result)) outcome.json = boost::json::parse(runtime::read_file(result, 1 << 24));
    return outcome;
  }

  std::string program_ = ETSIM_STAND_IN_CLIENT;
  fs::path kernel_ = scratch("my kernel.elf");
};

TEST_F(StandIn, RunsAClientAndCountsEachPass) {
  const Outcome outcome = client({"scale", "scale", "sum", "sum", "scale", "sum"});
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  EXPECT_EQ(outcome.output, "sum 18144\nsum 18144\nsum 54432\n");
  EXPECT_THAT(outcome.errors, HasSubstr("3 launches"));
  EXPECT_EQ(outcome.text("/format"), "etsim-run");
  EXPECT_EQ(outcome.text("/trace"), "stand_in_client");
  EXPECT_EQ(outcome.text("/launches/2/name"), "scale#2");
  ASSERT_EQ(outcome.list("passes").size(), 2);
  EXPECT_GT(outcome.at("/launches/0/kernel_cycles"), 100);
  EXPECT_EQ(outcome.at("/passes/0/cycles"),
            outcome.at("/launches/0/cycles") + outcome.at("/launches/1/cycles"));
  EXPECT_EQ(outcome.at("/passes/1/first_launch"), 2);
  EXPECT_EQ(outcome.at("/cycles"), outcome.at("/passes/0/cycles") + outcome.at("/passes/1/cycles"));
  EXPECT_EQ(outcome.at("/host_copies/bytes_out"), 3 * 4096);
  EXPECT_EQ(outcome.text("/kernel_files/0/sha256"), runtime::sha256(runtime::read_file(kernel_, 1 << 24)));
  EXPECT_THAT(outcome.text("/kernel_files/0/compiler"), HasSubstr("GCC"));
  EXPECT_EQ(client({"scale", "scale", "sum", "sum", "scale", "sum"}, {"ETSIM_THREADS=2", "ETSIM_CACHE_MB=0"})
                .at("/cycles"),
            outcome.at("/cycles"));
}

TEST_F(StandIn, AReportReadsItsResultInEitherMode) {
  for (const std::string mode : {"timed", "UNTIMED"}) {
    const Outcome outcome = client({"leak", "scale", "sum"}, {"ETSIM_MODE=" + mode});
    EXPECT_EQ(outcome.output, "sum " + std::to_string(3 * kFirstSum) + "\n");
    EXPECT_EQ(outcome.has("cycles"), mode == "timed");
    succeed({ETSIM_PROGRAM, "report", scratch("etsim-result.json"), "-o", scratch("report.html")});
    EXPECT_THAT(runtime::read_file(scratch("report.html"), 1 << 24), HasSubstr("stand_in_client"));
  }
}

TEST_F(StandIn, TakesItsSettingsFromTheEnvironment) {
  succeed({ETSIM_PROGRAM, "config", "--set", "clock.minion_mhz=700", "--json", scratch("chip.json")});
  EXPECT_EQ(client({"clock"}, {"ETSIM_CONFIG=chip.json"}).output, "700 MHz\n");
  const Outcome outcome =
      client({"clock", "scale"},
             {"ETSIM_CONFIG=chip.json", "ETSIM_CHECK=", "ETSIM_SET=chip.shires=2, clock.minion_mhz=800,"});
  EXPECT_EQ(outcome.output, "800 MHz\n");
  EXPECT_EQ(outcome.at("/config/chip.shires"), 2);

  EXPECT_TRUE(client({"scale"}, {"ETSIM_RESULT=other.json"}).json.is_null());
  EXPECT_TRUE(fs::exists(scratch("other.json")));
  const Outcome idle = client({});
  EXPECT_TRUE(idle.json.is_null());
  EXPECT_THAT(idle.errors, HasSubstr("no kernel was launched"));
}

TEST_F(StandIn, ABadSettingEndsTheProgramBeforeItStarts) {
  const std::map<Words, std::string> cases{
      {{"ETSIM_MODE=fast"}, "ETSIM_MODE takes timed or sampled or untimed"},
      {{"ETSIM_THREADS=0"}, "ETSIM_THREADS"},
      {{"ETSIM_MAX_CYCLES=1e9"}, "ETSIM_MAX_CYCLES"},
      {{"ETSIM_CHECK=maybe"}, "ETSIM_CHECK"},
      {{"ETSIM_CHECK=1", "ETSIM_MODE=untimed"}, "needs ETSIM_MODE=timed"},
      {{"ETSIM_SET=no.such=1"}, "no.such"},
      {{"ETSIM_CONFIG=absent.json"}, "absent.json"},
      {{"ETSIM_RESULT=absent/result.json"}, "cannot write"}};
  for (const auto& [variables, message] : cases) {
    const Outcome outcome = client({"clock"}, variables);
    EXPECT_EQ(outcome.status, 2) << message;
    EXPECT_THAT(outcome.errors, HasSubstr(message));
    EXPECT_EQ(outcome.output, "");
  }
}

TEST_F(StandIn, LeavesAResultWhenTheClientAbortsAfterAFailedLaunch) {
  const Outcome trap = client({"scale", "trap"});
  EXPECT_EQ(trap.status, 128 + SIGABRT);
  EXPECT_EQ(trap.output, "error 1 of type 1\n");
  EXPECT_THAT(trap.errors, HasSubstr("scale.c:12"));
  EXPECT_EQ(trap.text("/findings/0/launch"), "scale#1");
  EXPECT_FALSE(trap.at<bool>("/validation/passed"));

  const Outcome spin = client({"spin"}, {"ETSIM_MAX_CYCLES=5000"});
  EXPECT_EQ(spin.output, "error 5 of type 0\n");
  EXPECT_EQ(spin.text("/findings/0/kind"), "cycle-limit");
}

TEST_F(StandIn, AFindingTurnsAnExitStatusOfZeroIntoOne) {
  EXPECT_EQ(client({"write", "trap-unheeded"}).status, 1);
  EXPECT_EQ(runtime::read_file(scratch("written"), 100), "flushed");
  EXPECT_EQ(client({"share-lines"}, {"ETSIM_CHECK=1"}).status, 1);
  EXPECT_EQ(client({"overrun"}).status, 1);
  EXPECT_EQ(client({"trap-unheeded", "fail"}).status, 3);
  EXPECT_EQ(client({"trap-unheeded"}, {"ETSIM_EXIT_CODE=0"}).status, 0);
  EXPECT_EQ(client({"trap-unheeded"}, {"ETSIM_EXIT_CODE=23"}).status, 23);
  const Outcome late = client({"scale", "trap-at-exit"});
  EXPECT_EQ(late.status, 1);
  EXPECT_EQ(late.text("/findings/0/launch"), "scale#1");
}

TEST_F(StandIn, EveryFailedLaunchIsInTheResult) {
  EXPECT_EQ(client(Words(50, "trap-unheeded")).list("findings").size(), 50);
}

TEST_F(StandIn, AnEarlierResultDoesNotOutliveTheNextProgram) {
  const Words variables{"ETSIM_RESULT=kept.json"};
  for (const Words& steps : {Words{}, Words{"scale", "vanish"}}) {
    client({"scale"}, variables);
    ASSERT_TRUE(fs::exists(scratch("kept.json")));
    client(steps, variables);
    EXPECT_FALSE(fs::exists(scratch("kept.json")));
  }
  const Outcome refused = client({"overrun"});
  EXPECT_EQ(refused.text("/findings/0/kind"), "refused-call");
  succeed({ETSIM_PROGRAM, "report", scratch("etsim-result.json"), "-o", scratch("report.html")});
}

TEST_F(StandIn, ACopyFromTheCardArrivesAtTheWaitThatCoversIt) {
  const Outcome waited = client({"scale", "peek"});
  EXPECT_EQ(waited.output, "-1 -1 3\n");
  EXPECT_EQ(waited.status, 0);
  const Outcome never = client({"scale", "peek-only"});
  EXPECT_EQ(never.output, "-1 -1 -1\n");
  EXPECT_EQ(never.text("/findings/0/kind"), "missing-wait");
  EXPECT_EQ(never.status, 1);
}

TEST_F(StandIn, CommandsInNoOrderAreFindingsThatNameBothCalls) {
  const std::map<std::string, Words> cases{
      {"overtake",
       {"copy-race", "memcpyHostToDevice .*client.cpp:[0-9]+.*kernelLaunch of scale .*client.cpp"}},
      {"too-soon", {"copy-race", "kernelLaunch.*memcpyHostToDevice"}},
      {"other-stream", {"copy-race", "memcpyDeviceToHost.*kernelLaunch.*different streams"}},
      {"reuse", {"buffer-reused", "memcpyHostToDevice.*before memcpyHostToDevice"}},
      {"free-early", {"buffer-reused", "memcpyDeviceToHost.*before waitForStream"}}};
  for (const std::string mode : {"sampled", "timed", "untimed"}) {
    for (const auto& [step, expected] : cases) {
      const Outcome outcome = client({step}, {"ETSIM_MODE=" + mode});
      ASSERT_EQ(outcome.status, 1) << step << mode << outcome.errors;
      EXPECT_EQ(outcome.text("/findings/0/kind"), expected[0]);
      EXPECT_THAT(outcome.text("/findings/0/message"), testing::ContainsRegex(expected[1]));
    }
    const Outcome right =
        client({"follow", "overtake-beside", "other-stream-later", "reuse-later", "round-trip", "across"},
               {"ETSIM_MODE=" + mode});
    EXPECT_EQ(right.status, 0) << right.errors;
    EXPECT_EQ(right.output, "81\n65\n");
  }
}

TEST_F(StandIn, WaitsAreInSimulatedTimeAndACopyWithoutABarrierOverlaps) {
  const auto longest_wait = [&](const std::string& step) {
    const Outcome outcome = client({step}, {"ETSIM_SET=host.launch_wait_ns=0"});
    EXPECT_THAT(outcome.errors, HasSubstr("simulated, in 1 x waitForStream at "));
    const boost::json::array& waits = outcome.list("waits");
    return std::pair(waits.back().at("cycles").as_int64(), static_cast<int64_t>(outcome.at("/cycles")));
  };
  const auto [in_turn, launch] = longest_wait("follow");
  const int64_t copy = 75'004;
  EXPECT_EQ(in_turn, launch + copy);
  EXPECT_EQ(longest_wait("overtake-beside").first, std::max(launch, copy));
}

TEST_F(StandIn, AHangOutlastsATimeoutAndAnAbortReachesBothCallbacks) {
  const Outcome outcome = client({"abort"}, {"ETSIM_MAX_CYCLES=5000"});
  EXPECT_EQ(outcome.output, "0\nKernelLaunchHostAborted 2080 63 2\n665600\n");
  EXPECT_EQ(outcome.text("/findings/0/kind"), "cycle-limit");
}

TEST_F(StandIn, ANewBlockIsNotZeroAndReadingItIsFound) {
  const Outcome outcome = client({"new-block", "scale", "sum"}, {"ETSIM_CHECK=1", "ETSIM_RECORD=r"});
  EXPECT_NE(outcome.output, "sum 0\n");
  EXPECT_EQ(outcome.text("/findings/0/kind"), "uninitialised-read");
  EXPECT_EQ(client({"new-block", "scale", "sum"}).output, outcome.output);
  EXPECT_EQ(etsim({"run", scratch("r")}).status, 0);
  EXPECT_EQ(etsim({"run", scratch("r"), "--check"}).text("/findings/0/kind"), "uninitialised-read");
}

TEST_F(StandIn, ALaunchMayHaveLargerStacksAndAnEmptyL3) {
  EXPECT_EQ(client({"deep"}, {"ETSIM_CHECK=1"}).text("/findings/0/kind"), "stack-overflow");
  const Outcome deep = client({"deep-with-room"}, {"ETSIM_CHECK=1", "ETSIM_RECORD=r"});
  EXPECT_EQ(deep.status, 0) << deep.errors;
  EXPECT_EQ(etsim({"run", scratch("r"), "--check"}).status, 0);
  for (const std::string mode : {"sampled", "timed"}) {
    const Words variables{"ETSIM_MODE=" + mode};
    EXPECT_GT(client({"cold"}, variables).at("/cycles"), client({"warm"}, variables).at("/cycles"));
  }
}

TEST_F(StandIn, CompareCountsEveryProgramOfACommand) {
  for (const char* side : {"base", "head"}) fs::create_directory(scratch(side));
  // The first program takes its steps from the side's folder, and the second is the same on both.
  const auto compare = [&](const std::string& base, const std::string& head) {
    write_file(scratch("base/steps"), base);
    write_file(scratch("head/steps"), head);
    const std::string start = "'" + program_ + "' '" + kernel_.string() + "' ";
    return etsim({"compare", scratch("base"), scratch("head"), "--threads=1", "--cache", scratch("cache"),
                  "--keep", scratch("kept"), "--run",
                  start + "$(cat \"$GGML_ET_KERNELS_PATH/steps\"); " + start + "scale"});
  };
  const Outcome longer = compare("scale", "scale scale");
  EXPECT_EQ(longer.text("/verdict"), "regression");
  EXPECT_EQ(longer.at("/traces/0/launches/base"), 2);
  EXPECT_EQ(longer.at("/traces/0/launches/head"), 3);
  EXPECT_TRUE(fs::exists(scratch("kept/head-1.json")) && fs::exists(scratch("kept/head-1-2.json")));
  for (const char* head : {"trap-unheeded", "scale vanish", "scale fail", "overrun"}) {
    EXPECT_EQ(compare("scale", head).text("/verdict"), "wrong") << head;
  }
  EXPECT_EQ(compare("scale", "share-lines").text("/verdict"), "finding");
  EXPECT_EQ(compare("share-lines", "share-lines").status, 0);
}

TEST_F(StandIn, RefusedCallsFailByNameAndStayInTheResult) {
  const Outcome outcome = client({"scale", "other-card", "core-dump", "overrun", "free-inside", "no-shire",
                                  source_path("LICENSE"), "unload", "scale", "sum"});
  const Words messages{
      "IRuntime::memcpyDeviceToDevice is outside",   "KernelLaunchOptions::setCoreDumpFilePath is outside",
      "IRuntime::memcpyHostToDevice: 4096 bytes",    "IRuntime::freeDevice: ",
      "IRuntime::kernelLaunch: the shire mask",      "IRuntime::loadCode: the kernel: not an ELF file",
      "IRuntime::kernelLaunch: there is no kernel 0"};
  ASSERT_EQ(outcome.list("findings").size(), messages.size()) << outcome.errors;
  for (size_t i = 0; i < messages.size(); ++i) {
    EXPECT_THAT(outcome.output, HasSubstr("caught " + messages[i]));
    EXPECT_THAT(outcome.errors, HasSubstr(messages[i]));
    EXPECT_EQ(outcome.list("findings")[i].at("kind"), i < 2 ? "unsupported-call" : "refused-call");
  }
  EXPECT_THAT(outcome.output, HasSubstr("sum " + std::to_string(3 * kFirstSum)));
}

TEST_F(StandIn, ChecksAndProfilesWithoutTouchingStandardOutput) {
  const Words variables{"ETSIM_CHECK=1", "ETSIM_PROFILE=on"};
  const Outcome clean = client({"scale"}, variables);
  EXPECT_EQ(clean.status, 0);
  EXPECT_EQ(clean.output, "");
  EXPECT_TRUE(clean.list("findings").empty()) << clean.errors;
  EXPECT_EQ(clean.text("/profile/kernels/0/kernel"), "scale");
  EXPECT_EQ(clean.at("/cycles"), client({"scale"}).at("/cycles"));

  const Outcome faulty = client({"share-lines"}, variables);
  EXPECT_EQ(faulty.text("/findings/0/kind"), "lost-write");
  EXPECT_EQ(faulty.text("/findings/0/kernel"), "scale");
  EXPECT_THAT(faulty.errors, HasSubstr("scale.c:16"));
}

TEST_F(StandIn, HasEveryObserverThatRunHas) {
  const Outcome outcome =
      client({"scale", "scale", "sum"}, {"ETSIM_LOG=log", "ETSIM_TIMELINE=timeline", "ETSIM_VCD=vcd",
                                         "ETSIM_CALLGRIND=callgrind", "ETSIM_PROFILE=1", "ETSIM_HARTS=2, 3"});
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  EXPECT_EQ(outcome.at("/profile/chosen_harts/1"), 3);
  EXPECT_EQ(outcome.at("/cycles"), client({"scale", "scale", "sum"}).at("/cycles"));
  for (const auto& [file, text] : {std::pair{"log", "scale#1"},
                                   {"timeline", "scale#1"},
                                   {"vcd", "$enddefinitions"},
                                   {"callgrind", "scale.c"}}) {
    EXPECT_THAT(runtime::read_file(scratch(file), 1 << 26), HasSubstr(text)) << file;
  }
  EXPECT_THAT(client({"scale"}, {"ETSIM_LOG=log", "ETSIM_MODE=untimed"}).errors,
              HasSubstr("ETSIM_LOG needs ETSIM_MODE=timed"));
}

TEST_F(StandIn, KernelsPrintOnlyWhenTheHostListens) {
  build(kernel_, "-DPRINTS");
  for (const std::string setting : {"ETSIM_CHECK=1", "ETSIM_MODE=untimed"}) {
    const Outcome outcome = client({"print", "print-unheard"}, {setting});
    EXPECT_THAT(outcome.output, testing::AnyOf("5: value 5\n37: value 37\n", "37: value 37\n5: value 5\n"));
    EXPECT_TRUE(outcome.list("findings").empty()) << outcome.errors;
    EXPECT_LT(outcome.at("/launches/1/instructions"), outcome.at("/launches/0/instructions"));
  }
}

TEST_F(StandIn, ItsProfilerGivesSimulatedTimesInTheVendorsFormat) {
  const Outcome outcome = client({"scale", "list"});
  const boost::json::object events = boost::json::parse(outcome.output).as_object();
  std::map<std::string, boost::json::value> by_class;
  for (const auto& [key, event] : events) by_class[std::string(event.at("class").as_string())] = event;
  const auto time_of = [&](const std::string& name) {
    return by_class.at(name).at_pointer("/timeStamp/time_since_epoch/count").to_number<double>();
  };
  EXPECT_EQ(events.at("value0").at("class"), "StartProfiling");
  EXPECT_EQ(by_class.at("ResponseReceived").at_pointer("/extra/4/key"), "device_cmd_exec_dur");
  EXPECT_EQ(by_class.at("ResponseReceived").at_pointer("/extra/4/value/data"),
            outcome.at("/launches/1/cycles"));
  EXPECT_NEAR(time_of("ResponseReceived") - time_of("CommandSent"),
              outcome.at("/launches/1/cycles") / 0.6 + 461'300, 2);
}

TEST_F(StandIn, NamesKernelsByTheirFileOrSourceAndTellsThemApart) {
  fs::create_directory(scratch("tuned"));
  build(scratch("tuned/quick.elf"), "-O1");
  build(scratch("other.elf"), "-Os");
  build(scratch("bare.elf"), "-g0");
  const Outcome outcome =
      client({"tuned/quick.elf", "other.elf", "bare.elf", kernel_, "scale"}, {"GGML_ET_KERNELS_PATH=tuned"});
  Words files;
  for (const auto& file : outcome.list("kernel_files")) {
    files.push_back(std::string(file.at("name").as_string()) + " " +
                    std::string(file.at("origin").as_string()));
  }
  EXPECT_EQ(files, (Words{"scale program", "quick tuned/quick.elf", "scale-2 program", "kernel program"}));
  EXPECT_EQ(outcome.text("/launches/0/kernel"), "scale");
}

TEST_F(StandIn, AProjectForTheVendorsPlatformBuildsAgainstAMovedInstallation) {
  succeed({ETSIM_CMAKE, "--install", ETSIM_BUILD_DIR, "--prefix", scratch("first")});
  fs::rename(scratch("first"), scratch("my prefix"));
  succeed({"env", "ET_PLATFORM=" + scratch("my prefix/lib/etsim/et-platform").string(), ETSIM_CMAKE, "-G",
           "Ninja", "-S", source_path("tests/sim/stand_in"), "-B", scratch("build"), "-DCMAKE_C_FLAGS=-m64"});
  succeed({ETSIM_CMAKE, "--build", scratch("build")});
  program_ = scratch("build/client");
  kernel_ = scratch("build/kernels/scale.elf");
  EXPECT_EQ(runtime::ElfFile::read(kernel_).entry(), 0x80'0600'0000);

  const Outcome outcome = client({"scale", "sum", "trap"});
  EXPECT_THAT(outcome.output, HasSubstr("sum " + std::to_string(3 * kFirstSum)));
  EXPECT_THAT(outcome.text("/findings/0/source"), HasSubstr("scale.c:12")) << "it outlasts -g0 and stripping";
  const std::string listing = runtime::read_file(scratch("build/kernels/scale.txt"), 1 << 24);
  EXPECT_THAT(listing, HasSubstr("ebreak"));
  EXPECT_THAT(listing, testing::Not(HasSubstr("__builtin_trap")));
}

}  // namespace
}  // namespace etsim::test
