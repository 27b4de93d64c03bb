// The program as a person meets it: help, colour, progress and Ctrl-C.
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "tests/sim/comparing.hpp"

namespace etsim::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

using Help = ComparingTest;

TEST_F(Help, GivesTheVersionAndExamplesOfEachCommand) {
  EXPECT_EQ(succeed({ETSIM_PROGRAM, "--version"}), "etsim " ETSIM_VERSION "\n");
  const std::string overview = succeed({ETSIM_PROGRAM, "--help"});
  for (const std::string command :
       {"run", "exec", "cc", "capture", "compare", "sweep", "report", "calibrate", "config", "traces"}) {
    EXPECT_THAT(overview, HasSubstr("\n  " + command + " "));
    EXPECT_THAT(succeed({ETSIM_PROGRAM, command, "--help"}), HasSubstr("Examples:\n  etsim " + command));
  }
}

class Terminal : public ComparingTest {
 protected:
  static std::string screen(const std::string& arguments, runtime::Environment environment = {}) {
    environment.insert({{"TERM", "xterm"}, {"NO_COLOR", {}}, {"SHELL", "/bin/sh"}, {"ETSIM", ETSIM_PROGRAM}});
    return runtime::run_process({"script", "--quiet", "--command", "\"$ETSIM\" " + arguments, "/dev/null"},
                                {.environment = environment, .input = ""})
        .output;
  }
};

TEST_F(Terminal, AloneGetsColour) {
  EXPECT_THAT(screen("run absent"), HasSubstr("\x1b[1;31metsim:\x1b[0m 'absent'"));
  EXPECT_THAT(screen("run absent", {{"NO_COLOR", "1"}}), HasSubstr("etsim: 'absent'"));
  EXPECT_THAT(screen("run absent", {{"TERM", "dumb"}}), HasSubstr("etsim: 'absent'"));
  EXPECT_THAT(screen("run absent 2>&1 | cat"), HasSubstr("etsim: 'absent'"));
}

TEST_F(Terminal, AloneGetsProgress) {
  const std::string run = "run rms-norm-2048 --reference simd --threads 1";
  EXPECT_THAT(screen(run), HasSubstr("\r\x1b[Klaunch 1 of 1"));
  const std::string piped = screen(run + " 2>&1 | cat");
  EXPECT_THAT(piped, HasSubstr("passed"));
  EXPECT_THAT(piped, Not(HasSubstr("launch 1 of")));
  EXPECT_THAT(piped, Not(HasSubstr("\x1b")));
}

TEST_F(Terminal, AReportThatDoesNotArriveIsAFailure) {
  EXPECT_EQ(runtime::run_process({"sh", "-c", R"(exec "$0" traces > /dev/full)", ETSIM_PROGRAM}).status, 2);
}

// The signal goes to the program alone, which is harder on it than a terminal's signal to the whole group.
class Interruption : public ComparingTest, public testing::WithParamInterface<int> {
 protected:
  Interruption() { fs::create_directory(scratch("tmp")); }

  Words command(const Words& arguments) const {
    return Words{"env", "--default-signal", "TMPDIR=" + scratch("tmp").string(), ETSIM_PROGRAM} + arguments;
  }

  void interrupt(const Background& program) const {
    kill(program.id(), GetParam());
    int status = 0;
    ASSERT_TRUE(eventually([&] { return waitpid(program.id(), &status, WNOHANG) == program.id(); }));
    EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == GetParam()) << status;
  }

  const fs::path output_ = write_file(scratch("output"), "old");
};

TEST_P(Interruption, EndsACompilerAndRemovesItsFiles) {
  const fs::path header = scratch("endless.h");
  ASSERT_EQ(mkfifo(header.c_str(), 0600), 0);
  const Background program(
      command({"cc", write_file(scratch("k.c"), "#include \"endless.h\"\n"), "-o", output_}));
  pollfd pipe{};
  ASSERT_TRUE(eventually([&] { return (pipe.fd = open(header.c_str(), O_WRONLY | O_NONBLOCK)) >= 0; }));
  ASSERT_FALSE(fs::is_empty(scratch("tmp")));

  interrupt(program);
  EXPECT_TRUE(eventually([&] { return poll(&pipe, 1, 0) == 1; })) << "the compiler still reads its header";
  close(pipe.fd);
  EXPECT_TRUE(fs::is_empty(scratch("tmp")));
  EXPECT_EQ(contents(output_), "old");
}

TEST_P(Interruption, EndsASweepsRunsAndRemovesTheirFolders) {
  const Background program(
      command({"sweep", "smollm2-135m-decode", "--threads=1", cache_option(), "-o", output_}));
  const auto is_at_work = [&] {
    return runtime::run_process({"sh", "-c", R"(test -d "$0"/workspaces/*/0)", cache()}).status == 0;
  };
  ASSERT_TRUE(eventually(is_at_work));

  interrupt(program);
  EXPECT_FALSE(is_at_work());
  EXPECT_THAT(cached("results", ".json"), testing::IsEmpty());
  EXPECT_EQ(contents(output_), "old");
}

INSTANTIATE_TEST_SUITE_P(Signals, Interruption, testing::Values(SIGINT, SIGTERM));

}  // namespace
}  // namespace etsim::test
