// Sweeps at sites that differ from a plain Slurm. Scripts play the site, and run the tasks at once.
#include "tests/sim/comparing.hpp"

namespace etsim::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class SlurmSite : public ComparingTest {
 protected:
  SlurmSite() {
    script(
        "scontrol",
        R"(echo "MaxArraySize = 1001"; echo "SchedulerParameters = bf_continue${CAP:+,max_array_tasks=$CAP}")");
    script("squeue", R"(
      if [ -n "$BUSY" ] && mkdir "$SITE/asked"; then echo "Socket timed out on send/recv operation" >&2; exit 1; fi
      case "$*" in *--clusters=*) echo "CLUSTER: far";; esac)");
    script("sbatch", R"(
      while [ "${1#/}" = "$1" ]; do case $1 in --array=*) last=${1#*0-};; esac; shift; done
      if [ "$last" -ge "${LIMIT:-99}" ]; then echo "sbatch: error: QOSMaxSubmitJobPerUserLimit" >&2; exit 1; fi
      for task in $(seq 0 "$last"); do SLURM_ARRAY_TASK_ID=$task sh "$@"; done
      echo "7;far")");
  }

  void script(const std::string& name, const std::string& body) const {
    write_file(scratch(name), fmt::format("#!/bin/sh\necho \"{} $*\" >>\"$SITE/calls\"\n{}\n", name, body));
    std::filesystem::permissions(scratch(name), std::filesystem::perms::owner_all);
  }

  // Of five runs. Returns the calls that the site saw.
  std::string sweep(const Words& variables, const Words& options = {}) const {
    const std::string site = scratch("").string();
    const std::string table = succeed(
        Words{"env", "SITE=" + site, fmt::format("PATH={}:{}", site, std::getenv("PATH"))} + variables +
        Words{ETSIM_PROGRAM, "sweep", add_trace(), "--set=chip.shires=1,2,3,4,5", "--columns=status",
              "--slurm", "--no-cache", cache_option()} +
        options);
    EXPECT_EQ(std::ranges::count(table, '\n'), 6) << table;
    EXPECT_THAT(table, Not(HasSubstr("failed")));
    std::string calls = contents(scratch("calls"));
    std::filesystem::remove(scratch("calls"));
    return calls;
  }
};

TEST_F(SlurmSite, AnArrayStaysWithinTheSitesLimits) {
  const std::string capped = sweep({"CAP=2"});
  EXPECT_THAT(capped, HasSubstr("--array=0-1 "));
  EXPECT_THAT(capped, Not(HasSubstr("--array=0-4 ")));
  EXPECT_THAT(sweep({"LIMIT=1"}), HasSubstr("--array=0-0 "));
}

TEST_F(SlurmSite, TheUsersWayToAskForMemoryIsTheOnlyOne) {
  EXPECT_THAT(sweep({}), HasSubstr("--mem="));
  EXPECT_THAT(sweep({}, {"--sbatch=--mem-per-cpu=2G"}), Not(HasSubstr("--mem=")));
  EXPECT_THAT(sweep({"SBATCH_MEM_PER_CPU=2G"}), Not(HasSubstr("--mem=")));
}

TEST_F(SlurmSite, ItAsksTheClusterThatItSubmitsTo) {
  for (const Words& options :
       {Words{"--sbatch=--clusters=far"}, Words{"--sbatch=-M", "--sbatch=far"}, Words{"--sbatch=-Mfar"}}) {
    const std::string calls = sweep({}, options);
    EXPECT_THAT(calls, HasSubstr("scontrol --clusters=far"));
    EXPECT_THAT(calls, HasSubstr("squeue --clusters=far"));
    EXPECT_THAT(calls, Not(HasSubstr("squeue --me")));
  }
}

TEST_F(SlurmSite, ATimeOutDoesNotEndTheWait) { EXPECT_THAT(sweep({"BUSY=1"}), HasSubstr("sbatch")); }

}  // namespace
}  // namespace etsim::test
