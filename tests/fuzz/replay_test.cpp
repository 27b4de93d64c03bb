// The fuzzers' targets on their seeds, and on each input that has ever shown a fault.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "runtime/os/files.hpp"
#include "tests/fuzz/seeds.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/support/kernel.hpp"

namespace etsim::fuzz {
namespace {

Bytes bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

void expect_accepted_only_whole(const Seeds& seeds, bool (*target)(Bytes)) {
  ASSERT_FALSE(seeds.empty());
  for (const auto& [name, contents] : seeds) {
    EXPECT_TRUE(target(bytes_of(contents))) << name;
    EXPECT_FALSE(target(bytes_of(contents).first(40))) << name;
  }
}

TEST(Seeds, OfTheLoaderAreAccepted) { expect_accepted_only_whole(elf_seeds(), load_elf); }

TEST(Seeds, OfTheTraceReaderAreAccepted) { expect_accepted_only_whole(trace_seeds(), read_trace); }

TEST(Seeds, OfTheRecordingReaderAreAccepted) {
  expect_accepted_only_whole(recording_seeds(), read_recording);
}

// Programs that all trapped at once would leave the fuzzer blind.
TEST(Seeds, OfExecutionOftenRunToTheirEndAndReachEveryUnit) {
  const Seeds seeds = execution_seeds();
  size_t finished = 0;
  soc::Counters counters;
  std::set<std::string> kinds;
  for (const auto& [name, input] : seeds) {
    SCOPED_TRACE(name);
    const soc::LaunchResult result = execute(bytes_of(input));
    finished += result.succeeded();
    counters += result.counters;
    for (const soc::Finding& finding : result.findings) kinds.insert(finding.kind);
  }
  EXPECT_GT(finished, seeds.size() / 3);
  EXPECT_THAT(kinds,
              testing::IsSupersetOf({"bad-address", "cycle-limit", "deadlock", "illegal-instruction"}));
  for (size_t i = 0; i < counters.values.size(); ++i)
    EXPECT_GT(counters.values[i], 0) << soc::kCounterNames[i].name;
}

TEST(Seeds, OfTheStubReachItsEnds) {
  EXPECT_THAT(talk_to_stub(bytes_of(gdb_seeds().at("look"))), testing::EndsWith("$OK#9a"));
  EXPECT_THAT(talk_to_stub(bytes_of(gdb_seeds().at("run"))),
              testing::AllOf(testing::HasSubstr("watch:"), testing::EndsWith("GDB has ended the run")));
}

TEST(Stub, AnswersOrEndsOnWhatIsMalformed) {
  const auto answer = [](const std::string& script) { return talk_to_stub(bytes_of(script)); };
  for (const char* packet : {"m", "m0,4", "mx,1", "pffffffffffffffff", "Z9,0,0", "Z0", "vCont;s:999",
                             "vCont;", "qRcmd,x", "P1=0", "qXfer:threads:read:"})
    EXPECT_EQ(answer(packet), "+$E01#a6") << packet;
  EXPECT_EQ(answer("qNews"), "+$#00");
  EXPECT_EQ(answer("!$g#00$g#00$g#00\ng"), "---");
  EXPECT_EQ(answer("!GET / HTTP/1.1\ng"), "");
  EXPECT_EQ(answer(std::string(20000, 'g') + "\ng"), "");
  EXPECT_EQ(answer("!$g"), "");
}

// A file's name starts with its target's.
TEST(PastFaults, StayMended) {
  size_t replayed = 0;
  for (const auto& file : std::filesystem::directory_iterator(test::source_path("tests/data/fuzz"))) {
    const std::string name = file.path().filename();
    const std::string input = runtime::read_file(file, 1 << 20);
    SCOPED_TRACE(name);
    if (name.starts_with("execution-")) {
      EXPECT_GT(execute(bytes_of(input)).instructions, 0);
    } else {
      ASSERT_THAT(name, testing::MatchesRegex("(elf|recording|trace)-.*"));
      EXPECT_NO_THROW((name.starts_with("elf-")     ? load_elf
                       : name.starts_with("trace-") ? read_trace
                                                    : read_recording)(bytes_of(input)));
    }
    ++replayed;
  }
  EXPECT_GT(replayed, 0);
}

}  // namespace
}  // namespace etsim::fuzz
