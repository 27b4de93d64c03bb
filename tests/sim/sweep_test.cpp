#include <algorithm>

#include "runtime/os/child_jobs.hpp"
#include "sim/text/csv.hpp"
#include "tests/sim/comparing.hpp"
#include "tests/sim/slurm_cluster.hpp"

namespace etsim::test {
namespace {

namespace fs = std::filesystem;
namespace json = boost::json;
using testing::HasSubstr;
using testing::IsEmpty;

class Sweep : public ComparingTest {
 protected:
  Words command(const Words& arguments) const {
    return Words{ETSIM_PROGRAM, "sweep", cache_option()} + arguments;
  }
  runtime::ProcessResult sweep(const Words& arguments) const {
    return runtime::run_process(command(arguments));
  }

  const Words grid_{"rms-norm-2048",
                    "--kernels",
                    "generic,fused",
                    "--set",
                    "clock.minion_mhz=600,0x320",
                    "--columns",
                    "trace,kernels,clock.minion_mhz,status,cycles"};

  // The grid's table, from plain runs.
  std::string expected_table() const {
    std::string table = "trace,kernels,clock.minion_mhz,status,cycles\n";
    for (const char* kernels : {"generic", "fused"}) {
      for (const std::string clock : {"600", "800"}) {
        const Outcome run = etsim({"run", "rms-norm-2048", "--kernels", kernels, "--set",
                                   "clock.minion_mhz=" + clock, "--reference=simd", "--threads=1"});
        table += fmt::format("rms-norm-2048,{},{},passed,{}\n", kernels, clock, run.at("/cycles"));
      }
    }
    return table;
  }
};

TEST_F(Sweep, GathersEveryCombination) {
  const runtime::ProcessResult first = sweep(grid_);
  EXPECT_EQ(first.status, 0) << first.errors;
  EXPECT_EQ(first.output, expected_table());

  const runtime::ProcessResult wider =
      sweep(grid_ + Words{"--set", "CLOCK.minion_mhz=700", "-o", scratch("table.JSON")});
  EXPECT_THAT(wider.errors, HasSubstr("2 simulated, 4 from the cache"));
  const Outcome table{{}, json::parse(contents(scratch("table.JSON")))};
  EXPECT_EQ(table.list("runs").size(), 6);
  EXPECT_EQ(table.at("/runs/5/clock.minion_mhz"), 700);
  EXPECT_THAT(first.output, HasSubstr(fmt::format("fused,800,passed,{}\n", table.at("/runs/4/cycles"))));
}

TEST_F(Sweep, TakesSeedsOfPerturbedLatencies) {
  EXPECT_EQ(sweep({"rms-norm-2048", "--set=perturb=1,0x10", "--columns=perturb,status"}).output,
            "perturb,status\n1,passed\n16,passed\n");
}

TEST_F(Sweep, StacksSwitchesOnASet) {
  const auto row = [&](const std::string& set) {
    return fmt::format("{},{}\n", set,
                       etsim({"run", "rms-norm-2048", "--kernels", set, "--reference=simd"}).at("/cycles"));
  };
  const runtime::ProcessResult table = sweep(
      {"rms-norm-2048", "--kernels=generic", "--stack=two-hart-norm,Shire-Norm", "--columns=kernels,cycles"});
  EXPECT_EQ(table.output, "kernels,cycles\n" + row("generic") + row("generic+two-hart-norm") +
                              row("generic+two-hart-norm+shire-norm"));
}

TEST_F(Sweep, ASetsNameMayBeLongerThanAFilesName) {
  std::string set = "generic";
  while (set.size() < 300) set += "+shire-norm";
  const Words arguments{"rms-norm-2048", "--columns=status", "--kernels"};
  EXPECT_EQ(sweep(arguments + Words{set}).output, "status\npassed\n");
  EXPECT_THAT(sweep(arguments + Words{set + "+fast"}).errors, HasSubstr("neither a kernel set nor a folder"));
  EXPECT_THAT(runtime::run_process({ETSIM_PROGRAM, "run", "--kernels", set + "+fast"}).errors,
              HasSubstr("--kernels takes"));
}

TEST_F(Sweep, ARunThatIsWrongOrFailsCostsOnlyItsRow) {
  const std::string wrong = kernel_folder("wrong, sadly", add_kernel(0, "-"));
  const Words arguments{add_trace(), "--kernels=generic", "--kernels", wrong, "--columns=status,findings"};
  const runtime::ProcessResult with_wrong = sweep(arguments);
  EXPECT_EQ(with_wrong.status, 1);
  EXPECT_EQ(with_wrong.output, "status,findings\npassed,0\nwrong,1\n");

  fs::create_directory(scratch("empty"));
  const runtime::ProcessResult with_failure = sweep(arguments + Words{"--kernels", scratch("empty")});
  EXPECT_EQ(with_failure.status, 2);
  EXPECT_EQ(with_failure.output, with_wrong.output + "failed,\n");
  EXPECT_THAT(with_failure.errors, HasSubstr("el_map_f32"));
}

TEST_F(Sweep, RefusesBadInputBeforeItRunsAnything) {
  std::string many = "400";
  for (int value = 401; value < 800; ++value) many += fmt::format(",{}", value);
  const std::string trace = add_trace();
  const std::vector<std::pair<Words, const char*>> cases{
      {{"--set", "clock.minion_mhz=600,0"}, "not '0'"},
      {{"--set", "clock.mhz=600"}, "unknown configuration key"},
      {{"--set", "clock.minion_mhz"}, "KEY=VALUE"},
      {{"--set", "a=" + many, "--set", "b=" + many}, "up to 100000 runs"},
      {{"--kernels", "fused,fast"}, "'fast' is neither"},
      {{"--stack", "q8-dot,fast"}, "'fused+q8-dot+fast' is neither"},
      {{"--stack", "q8-dot", "--kernels", "."}, "--stack is for a built-in"},
      {{"--columns", "speed"}, "no column 'speed'"},
      {{"-o", trace}, "already reads"},
      {{"-o", scratch("absent/table.csv")}, "cannot write"}};
  for (const auto& [arguments, cause] : cases) {
    const runtime::ProcessResult outcome = sweep(Words{trace} + arguments);
    EXPECT_EQ(outcome.status, 2) << cause;
    EXPECT_THAT(outcome.errors, HasSubstr(cause));
  }
  EXPECT_THAT(cached("results", ".json"), IsEmpty());
}

TEST_F(Sweep, ResumesAfterAKill) {
  // The second run spins for longer than anybody waits.
  const std::string folder = kernel_folder("kernels", add_kernel(2'000'000'000));
  const Words arguments{add_trace(), "--kernels", "generic," + folder, "--max-cycles=4000000000",
                        "--jobs=1",  "-o",        scratch("table.csv")};
  {
    const Background killed(command(arguments));
    ASSERT_TRUE(eventually([&] { return cached("results", ".json").size() == 1; }));
  }
  EXPECT_FALSE(fs::exists(scratch("table.csv")));
  kernel_folder("kernels", add_kernel(10));
  const runtime::ProcessResult resumed = sweep(arguments);
  EXPECT_EQ(resumed.status, 0);
  EXPECT_THAT(resumed.errors, HasSubstr("1 simulated, 1 from the cache"));
  EXPECT_EQ(std::ranges::count(contents(scratch("table.csv")), '\n'), 3);
}

TEST_F(Sweep, NamesStayText) {
  const runtime::ProcessResult outcome = sweep({add_trace("=1+\"2\",3"), "--columns", "trace,status"});
  EXPECT_EQ(outcome.output, "trace,status\n\"'=1+\"\"2\"\",3\",passed\n");
  EXPECT_EQ(sim::csv_line({"-x", " @y", "a-b", "\t=z\n", -5, nullptr, 0.25}),
            "'-x,' @y,a-b,\\x09=z\\x0a,-5,,0.25\n");
}

TEST_F(Sweep, JobsWaitForMemory) {
  // Making the folder fails for a job that runs beside another.
  const auto job = [&](size_t) -> std::string {
    if (!fs::create_directory(scratch("memory"))) return "crowded";
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    fs::remove(scratch("memory"));
    return "alone";
  };
  for (const runtime::JobOutcome& outcome :
       runtime::run_child_jobs(3, 3, job, [](size_t) {}, {{6, 6, 20}, 10})) {
    EXPECT_EQ(outcome.text, "alone");
  }
}

TEST_F(Sweep, GoesOutAsASlurmArrayAndFindsItAgain) {
  const SlurmCluster cluster;
  for (const int port : cluster.ports()) {
    const std::string listeners =
        succeed({"ss", "--no-header", "--listening", "--tcp", "--numeric", fmt::format("sport = :{}", port)});
    ASSERT_EQ(std::ranges::count(listeners, '\n'), 1) << cluster.log();
    ASSERT_THAT(listeners, HasSubstr(fmt::format(" 127.0.0.1:{} ", port)));
  }
  const auto queue = [&] { return cluster.run({"squeue", "--noheader", "--array", "--format=%K"}).output; };

  // Four runs go into three tasks, which are held while the sweep is killed.
  const Words on_slurm = command(grid_ + Words{"--slurm", "--sbatch=--time=10"});
  {
    const Background killed(cluster.client(on_slurm + Words{"--sbatch=--hold"}));
    ASSERT_TRUE(eventually([&] { return !queue().empty(); })) << cluster.log();
  }
  EXPECT_EQ(queue(), "0\n1\n2\n");
  EXPECT_EQ(cluster.run({"scancel", "1_2"}).status, 0);
  EXPECT_EQ(cluster.run({"scontrol", "release", "1_[0-1]"}).status, 0);
  const runtime::ProcessResult resumed = cluster.run(on_slurm);
  EXPECT_EQ(resumed.status, 0) << resumed.errors << cluster.log();
  EXPECT_EQ(resumed.output, expected_table());
  EXPECT_THAT(resumed.errors, HasSubstr("1 simulated, 3 from the cache"));
  EXPECT_EQ(cluster.run(on_slurm).errors, "Runs: 0 simulated, 4 from the cache\n");

  const runtime::ProcessResult shared_out =
      cluster.run({ETSIM_PROGRAM, "run", source_path("tests/data/tiny-llama.json"), "--set=chip.shires=1",
                   "--slurm", "--jobs=4", "--sbatch=--time=10", cache_option()});
  EXPECT_EQ(shared_out.status, 0) << shared_out.errors;
  EXPECT_THAT(shared_out.output, HasSubstr("Cache:         76 of 76 launches"));

  // A kernel that is rebuilt while its task waits must not be scored under the old one's hash.
  const Words of_a_folder{ETSIM_PROGRAM,
                          "sweep",
                          add_trace(),
                          "--kernels",
                          kernel_folder("kernels", add_kernel(10)),
                          "--slurm",
                          "--cache",
                          scratch("back\\slash %j"),
                          "-o",
                          scratch("table.csv")};
  const Background waiting(cluster.client(of_a_folder + Words{"--sbatch=--hold"}));
  ASSERT_TRUE(eventually([&] { return !queue().empty(); }));
  kernel_folder("kernels", add_kernel(20));
  const std::string job = cluster.run({"squeue", "--noheader", "--format=%F"}).output;
  EXPECT_EQ(cluster.run({"scontrol", "release", job.substr(0, job.find('\n'))}).status, 0);
  ASSERT_TRUE(eventually([&] { return fs::exists(scratch("table.csv")); }));
  EXPECT_THAT(contents(scratch("table.csv")), HasSubstr("has changed since the run was planned"));

  const runtime::ProcessResult refused = cluster.run(of_a_folder + Words{"--sbatch=--partition=absent"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.errors, HasSubstr("invalid partition"));
}

TEST_F(Sweep, CyclesAreThoseOfTheBaseline) {
  const runtime::ProcessResult outcome =
      runtime::run_process({source_path("tests/baseline.sh"), "check", ETSIM_PROGRAM});
  if (outcome.status == 77) GTEST_SKIP() << outcome.errors;
  EXPECT_EQ(outcome.status, 0) << outcome.output << outcome.errors;
}

}  // namespace
}  // namespace etsim::test
