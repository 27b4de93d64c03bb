// From a wrong result to its line: the last store, buffers and dumps, values in the log, and the real GDB.
#include <boost/algorithm/string.hpp>

#include "sim/debug/channel.hpp"
#include "tests/sim/tiny_model.hpp"

namespace etsim::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

class Debugging : public TinyModel {
 protected:
  // In the scratch folder, where PORT stands for a free one.
  std::string shell(const std::string& script) const {
    const std::string port = std::to_string(sim::debug::Listener(0).port());
    runtime::Environment environment{
        {"PATH", std::filesystem::path(ETSIM_PROGRAM).parent_path().string() + ':' + std::getenv("PATH")},
        {"GIT_CONFIG_GLOBAL",
         write_file(scratch("gitconfig"), "[user]\nname = test\nemail = test@localhost\n")}};
    return runtime::run_process(
               {"bash", "-c", boost::replace_all_copy(script, "PORT", port)},
               {.folder = scratch(""), .environment = environment, .input = "", .errors_in_output = true})
        .output;
  }

  void compile(const std::string& source) const {
    succeed({ETSIM_PROGRAM, "cc", write_file(scratch("k.c"), source), "-o", scratch("k.elf")});
  }

  std::string gdb(const std::string& launch, const std::string& commands,
                  const std::string& elf = "k.elf") const {
    write_file(scratch("commands"), "target remote 127.0.0.1:PORT\n" + commands);
    return shell("sed -i s/POR[T]/PORT/ commands; " + launch + " > etsim.log 2>&1 &\n" +
                 "gdb-multiarch -batch -nx -x commands " + elf + "; wait $!; echo status $?; cat etsim.log");
  }
};

// Every hart counts in a line of its own.
constexpr const char* kCounting = R"(#include <etsoc/isa/hart.h>
volatile int counts[64][16] __attribute__((aligned(64)));
const float lanes[8] = {1, 2, 3, 4, 5, 6, 7, 8};
__attribute__((noinline)) void count(int hart, int turn) {
  counts[hart][0] = turn + 1;
}
int entry_point(void) {
  __asm__ volatile("flw.ps f3, 0(%0); mov.m.x m1, zero, 5" : : "r"(lanes) : "f3");
  for (int turn = 0; turn < 3; ++turn) count(get_hart_id(), turn);
  return 0;
}
)";

TEST_F(Debugging, TheManualsWalkThroughShowsWhatItSays) {
  const std::string page = contents(source_path("docs/debugging.md"));
  Words parts;
  boost::iter_split(parts, page, boost::first_finder("```"));
  std::string script;
  Words expected;
  for (const std::string& part : parts) {
    if (part.starts_with("sh\n")) script += boost::replace_all_copy(part.substr(3), "1234", "PORT");
    Words lines;
    if (part.starts_with("text\n"))
      boost::split(lines, boost::trim_copy(part.substr(5)), boost::is_any_of("\n"));
    expected = expected + lines;
  }
  const std::string output = shell(script);
  ASSERT_GT(expected.size(), 8);
  for (const std::string& line : expected) EXPECT_THAT(output, HasSubstr(line));
  EXPECT_THAT(output, ContainsRegex("flw.*=0 .*add.c:5"));
  EXPECT_LT(output.find("stale-read"), output.find("wrong-result"));
  EXPECT_EQ(std::filesystem::file_size(scratch("demo/sum.npy")), 128 + 64 * 4);
}

TEST_F(Debugging, NoHartMissesABreakpointAndNoCycleChanges) {
  compile(kCounting);
  const std::string output = gdb("etsim exec k.elf --gdb PORT --json debugged.json", R"(
break count
ignore 1 1000
break k.c:5 if hart == 37 && turn == 2
continue
print counts[37][0]
print counts[36][0]
print $v3.f
print $m1
backtrace
watch counts[37][0]
continue
delete 2 3
continue
info breakpoints
)");
  EXPECT_THAT(output, AllOf(HasSubstr("\"hart 37\" hit Breakpoint 2"), HasSubstr("$1 = 2"),
                            HasSubstr("$2 = 0"), HasSubstr("$3 = {1, 2, 3, 4, 5, 6, 7, 8}"),
                            HasSubstr("$4 = 5"), ContainsRegex("#1 .* entry_point"),
                            HasSubstr("New value = 3"), HasSubstr("hit 192 times"), HasSubstr("status 0")));
  EXPECT_EQ(boost::json::parse(contents(scratch("debugged.json"))).at("cycles"),
            etsim({"exec", scratch("k.elf")}).json.at("cycles"));
}

TEST_F(Debugging, ATrapAndAHangStopAtTheirLines) {
  compile("int entry_point(long *a) {\n while (*(volatile long *)a) {}\n return *(volatile int *)a[1];\n}");
  EXPECT_THAT(gdb("etsim exec k.elf --gdb PORT", "continue\n"),
              AllOf(HasSubstr("SIGSEGV"), ContainsRegex("entry_point .*k.c:3"), HasSubstr("status 1")));
  EXPECT_THAT(gdb("etsim exec k.elf --arg 1 --gdb PORT", "continue\nkill\n"),
              AllOf(HasSubstr("cycle-limit"), ContainsRegex("entry_point .*k.c:2"), HasSubstr("status 2")));
}

TEST_F(Debugging, AProgramsChosenLaunchWaits) {
  right_kernels();
  EXPECT_THAT(
      gdb("ETSIM_GDB=PORT ETSIM_GDB_LAUNCH=square GGML_ET_KERNELS_PATH=right " ETSIM_TINY_MODEL,
          "tbreak entry_point\ncontinue\ncontinue\n", "right/square.elf"),
      AllOf(HasSubstr("hit Temporary breakpoint 1"), HasSubstr("exited normally"), HasSubstr("status 0")));
}

TEST_F(Debugging, ADroppedConnectionLetsTheRunEndAndATakenPortIsRefused) {
  compile(kCounting);
  EXPECT_THAT(
      shell("etsim exec k.elf --gdb PORT & until (printf '$c#63' >/dev/tcp/127.0.0.1/PORT) 2>/dev/null; do "
            "sleep 0.05; done; wait $!; echo status $?"),
      AllOf(HasSubstr("was dropped; the launch runs on"), HasSubstr("status 0")));
  const sim::debug::Listener taken(0);
  expect_refusal({"exec", scratch("k.elf"), "--gdb", std::to_string(taken.port())},
                 "cannot wait for GDB on 127.0.0.1");
}

TEST_F(Debugging, AWrongElementNamesItsLastStoreInEveryMode) {
  const auto message = [&](const std::string& source, const std::string& mode) {
    return etsim(
               {"run", add_trace(), "--kernels", kernel_folder("kernels", source), "--reference=simd", mode})
        .text("/findings/0/message");
  };
  for (const char* mode : {"--sample", "--timed", "--untimed"}) {
    EXPECT_THAT(message(add_kernel(0, "-"), mode),
                ContainsRegex("last stored by hart 0 at .*add.c:9\\) in cycle [0-9]+$"));
    EXPECT_THAT(message(boost::replace_first_copy(add_kernel(0), "i < 64", "i < 63"), mode),
                AllOf(HasSubstr("element [63,"), HasSubstr("nobody stored it")));
  }
  const Outcome program = model(build(
      "wrong", {"rms_norm_mul_f32", "mul_mat_f32", "square", "el_map_f32", "scale_f32"}, {kOneElement}));
  EXPECT_THAT(program.text("/findings/0/other/source"), HasSubstr("kernels.c:"));
}

TEST_F(Debugging, ExecTakesBuffersAndDumpsThem) {
  compile(R"(#include <etsoc/isa/hart.h>
int entry_point(long *a) {
  if (get_hart_id() == 0) for (int i = 0; i < a[2]; ++i) ((char *)a[1])[i] = ((char *)a[0])[i] + a[3];
  return 0;
})");
  write_file(scratch("in"), "bcd");
  const std::string launch = "etsim exec k.elf --buffer out=3 --arg in --arg out --check ";
  shell(launch + "--buffer in=@in --arg 3 --arg -1 --dump out=out.npy --dump out=raw\n" + launch +
        "--buffer in=@out.npy --arg 0x3 --arg 2 --dump out=again --dump in=copy.npy");
  EXPECT_EQ(contents(scratch("raw")), "abc");
  EXPECT_EQ(contents(scratch("again")), "cde");
  EXPECT_EQ(contents(scratch("copy.npy")), contents(scratch("out.npy")));
  EXPECT_THAT(contents(scratch("out.npy")),
              HasSubstr("{'descr': '|u1', 'fortran_order': False, 'shape': (3,), }"));
  EXPECT_THAT(shell(launch + "--buffer in=@in --arg 4 --arg 0"),
              AllOf(HasSubstr("out-of-bounds"), HasSubstr("'in' + 3")));

  const Words exec{"exec", scratch("k.elf")};
  expect_refusal(exec + Words{"--buffer", "a=0"}, "--buffer takes from 1 byte");
  expect_refusal(exec + Words{"--buffer", "a=8", "--buffer", "a=8"}, "another buffer's name");
  expect_refusal(exec + Words{"--arg", "1.5"}, "by its bits");
  expect_refusal(exec + Words{"--buffer", "out=8", "--dump", "ot=x"}, "the nearest is 'out'");
  expect_refusal(
      exec + Words{"--buffer", "a=@" + scratch("in").string(), "--dump", "a=" + scratch("in").string()},
      "in");
  write_file(scratch("cut.npy"), contents(scratch("out.npy")).substr(0, 129));
  expect_refusal(exec + Words{"--buffer", "a=@" + scratch("cut.npy").string()}, "does not fit its bytes");
}

TEST_F(Debugging, ARunDumpsWhatTheKernelLeft) {
  const std::string kernels = kernel_folder("kernels", add_kernel(0, "* 0 + 1 +"));
  etsim({"run", add_trace(), "--kernels", kernels, "--dump", "sum=" + scratch("sum").string(), "--dump",
         "b=" + scratch("b").string()});
  const std::string sum = contents(scratch("sum"));
  const std::string b = contents(scratch("b"));
  ASSERT_EQ(sum.size(), 64 * sizeof(float));
  EXPECT_EQ(reinterpret_cast<const float*>(sum.data())[63], 1 + reinterpret_cast<const float*>(b.data())[63]);
  expect_refusal({"run", add_trace(), "--dump", "sun=x"}, "the nearest is 'sum'");
}

TEST_F(Debugging, TheLogHasLoadedValues) {
  compile(kCounting);
  etsim({"exec", scratch("k.elf"), "--log", scratch("log")});
  EXPECT_THAT(contents(scratch("log")), AllOf(HasSubstr("ft3=[1 2 3 4 5 6 7 8]"), HasSubstr("m1=0x5"),
                                              ContainsRegex("ld ra.* ra=0x80058")));
}

}  // namespace
}  // namespace etsim::test
