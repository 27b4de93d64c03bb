// No output costs the user a file, its privacy, or a key of one.
#include "tests/sim/comparing.hpp"

namespace etsim::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

using Outputs = ComparingTest;

TEST_F(Outputs, NoneReplacesAnInputOfAnyKind) {
  const std::string kernel = kernel_folder("k", add_kernel(0)) + "/el_map_f32.elf";
  const std::string result = write_file(
      scratch("r.json"), boost::json::serialize(etsim({"exec", saved(assemble_text("nop"))}).json));
  const std::vector<std::pair<std::string, std::string>> inputs{
      {add_trace(), "a trace"},
      {write_file(scratch("unfinished.json"), "\xef\xbb\xbf{\"Format\": \"ETSIM-trace\", \"graph\": ["),
       "a trace"},
      {write_file(scratch("ops.txt"), "25 0 64 3 1 1 1 925353388 1 0 64 3 1 1 4 256 768 768 norm"),
       "a trace"},
      {write_file(scratch("chip.json"), R"({"l2": {"kib": 1024}})"), "a configuration"},
      {write_file(scratch("model"), "GGUF and so on"), "a GGUF file"},
      {kernel, "an ELF file"}};
  for (const auto& [file, kind] : inputs) {
    const std::string before = contents(file);
    for (const Words& command : std::vector<Words>{{"run", "rms-norm-2048", "--json"},
                                                   {"run", "rms-norm-2048", "--timeline"},
                                                   {"config", "--json"},
                                                   {"calibrate", "--json"},
                                                   {"report", result, "-o"},
                                                   {"compare", result, result, "--json"},
                                                   {"sweep", "rms-norm-2048", cache_option(), "-o"}}) {
      const runtime::ProcessResult refused =
          runtime::run_process(Words{ETSIM_PROGRAM} + command + Words{file});
      EXPECT_EQ(refused.status, 2) << command[0];
      EXPECT_THAT(refused.errors, HasSubstr("it is " + kind));
    }
    EXPECT_EQ(contents(file), before);
  }
}

TEST_F(Outputs, OnlyConfigUpdatesTheConfigurationThatItReads) {
  const std::string file = scratch("chip.json");
  succeed({ETSIM_PROGRAM, "config", "--set=chip.shires=2", "--json", file});
  succeed({ETSIM_PROGRAM, "config", "--config", file, "--set=l2.kib=1024", "--json", file});
  EXPECT_THAT(
      runtime::run_process({ETSIM_PROGRAM, "run", "rms-norm-2048", "--config", file, "--json", file}).errors,
      HasSubstr("already reads"));
  const Outcome used = etsim({"config", "--config", file});
  EXPECT_EQ(used.at("/config/chip.shires"), 2);
  EXPECT_EQ(used.at("/config/l2.kib"), 1024);
}

TEST_F(Outputs, AReplacedOneKeepsItsPermissions) {
  for (const auto mode : {fs::perms(0600), fs::perms(0666), fs::perms(0750)}) {
    fs::permissions(write_file(scratch("old.json"), "old"), mode);
    succeed({ETSIM_PROGRAM, "config", "--json", scratch("old.json")});
    EXPECT_EQ(fs::status(scratch("old.json")).permissions(), mode);
    EXPECT_THAT(contents(scratch("old.json")), HasSubstr("etsim-config"));
  }
}

TEST_F(Outputs, ACacheInACheckoutHidesItsOwnFilesFromGitAndNoOthers) {
  for (const char* folder : {"results", "workspaces"}) {
    fs::create_directories(cache() / folder);
    write_file(cache() / folder / "mine.csv", "1");
  }
  succeed({ETSIM_PROGRAM, "sweep", add_trace(), cache_option(), "--threads=1"});
  succeed({"git", "init", "--quiet", cache()});
  EXPECT_EQ(succeed({"git", "-C", cache(), "status", "--porcelain", "--untracked-files=all"}),
            "?? results/mine.csv\n?? workspaces/mine.csv\n");
}

TEST_F(Outputs, AKeyThatIsGivenTwiceIsRefusedInAnyFile) {
  const auto config = [&](const char* text) {
    return Words{"config", "--config", write_file(scratch("c.json"), text)};
  };
  expect_refusal(config("{\"l2\": {\"kib\": 1024},\n \"l2\": {\"hit_cycles\": 30}}"),
                 "c.json:2:5: \"l2\" is given twice");
  expect_refusal(config(R"({"l2": {"kib": 1024}, "L2.kib": 512})"), "\"l2.kib\" is given twice");
  EXPECT_EQ(etsim(config(R"({"l2": {"kib": 1024}, "l3": {"kib": 512}})")).at("/config/l2.kib"), 1024);
  std::string trace = contents(add_trace());
  trace.replace(trace.find("\"op\""), 0, "\"\\u006fp\": \"MUL\", ");
  expect_refusal({"run", write_file(scratch("twice.json"), trace)}, "\"op\" is given twice");
}

}  // namespace
}  // namespace etsim::test
