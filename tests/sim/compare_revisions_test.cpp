// `etsim compare` on git revisions.
#include "sim/batch/cache.hpp"
#include "sim/revisions/repository.hpp"
#include "tests/sim/comparing.hpp"

namespace etsim::test {
namespace {

namespace fs = std::filesystem;
namespace json = boost::json;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

class Revisions : public ComparingTest {
 protected:
  Revisions() {
    fs::create_directory(repository());
    git({"init", "--quiet", "--initial-branch=main"});
  }

  fs::path repository() const { return scratch("their $(repo) 'x'"); }

  std::string git(const Words& arguments) const {
    runtime::Environment environment = sim::outside_any_repository();
    environment["GIT_CONFIG_GLOBAL"] = "/dev/null";
    const std::string output = succeed(Words{"git", "-c", "user.name=test", "-c", "user.email=test@localhost",
                                             "-c", "protocol.file.allow=always"} +
                                           arguments,
                                       {repository(), environment});
    return output.substr(0, output.find_last_not_of('\n') + 1);
  }

  void edit(const fs::path& file, std::string_view text) const {
    fs::create_directories((repository() / file).parent_path());
    write_file(repository() / file, text);
  }

  std::string commit(const std::string& subject, std::string_view text,
                     const fs::path& file = "add.c") const {
    edit(file, text);
    git({"add", "--all"});
    git({"commit", "--quiet", "--allow-empty", "--message", subject});
    return git({"rev-parse", "HEAD"});
  }

  Words options(const std::string& build = kBuildKernel) const {
    return {"--repo", repository(), "--build", build, "--trace", add_trace()};
  }

  void two_commits() const {
    commit("Start", add_kernel(2000));
    commit("Faster", add_kernel(1000));
  }
};

TEST_F(Revisions, EachOfThreeCommitsGetsItsShareAndVerdict) {
  const Words sources{add_kernel(3000), add_kernel(1000), add_kernel(1500), add_kernel(1500, "-")};
  const std::string start = commit("Start", sources[0]);
  git({"checkout", "--quiet", "-b", "stack"});
  const Words commits{start, commit("Faster", sources[1]), commit("Slower", sources[2]),
                      commit("Wrong", sources[3])};
  git({"checkout", "--quiet", "main"});
  commit("Main moves on", add_kernel(2500));

  const Outcome outcome = compare(Words{"main", "stack", "--each"} + options());
  EXPECT_EQ(outcome.status, 1) << outcome.errors;
  EXPECT_EQ(outcome.text("/verdict"), "wrong");
  EXPECT_THAT(outcome.output, HasSubstr("The base has commits that the head lacks"));
  ASSERT_EQ(outcome.list("commits").size(), 4);
  const Words verdicts{"start", "faster", "regression", "wrong"};
  for (size_t i = 0; i < 4; ++i) {
    EXPECT_EQ(outcome.text(fmt::format("/commits/{}/commit", i)), commits[i]);
    EXPECT_EQ(outcome.text(fmt::format("/commits/{}/verdict", i)), verdicts[i]);
  }
  const std::vector<int64_t> cycles{cycles_of(sources[0]), cycles_of(sources[1]), cycles_of(sources[2])};
  for (size_t i = 1; i < 3; ++i) {
    const int64_t change = cycles[i] - cycles[i - 1];
    EXPECT_EQ(outcome.at<int64_t>(fmt::format("/commits/{}/traces/0/cycles/change", i)), change);
    EXPECT_NEAR(outcome.at<double>(fmt::format("/commits/{}/traces/0/share_percent", i)),
                100.0 * change / (cycles[2] - cycles[0]), 1e-9);
  }
  EXPECT_FALSE(outcome.json.at_pointer("/commits/3/traces/0").as_object().contains("share_percent"));
  EXPECT_THAT(outcome.text("/commits/3/traces/0/cause"), HasSubstr("wrong-result"));
  EXPECT_EQ(outcome.text("/head/stack/1/subject"), "Slower");

  // A slower commit within a faster stack passes.
  const Outcome shorter = compare(Words{start, "stack~", "--each"} + options());
  EXPECT_EQ(shorter.status, 0);
  EXPECT_EQ(shorter.at<int64_t>("/traces/0/cycles/change"), cycles[2] - cycles[0]);
}

TEST_F(Revisions, TheSameRevisionDiffersByNothingAndARerunSimulatesNothing) {
  commit("Start", add_kernel(1000));
  const Outcome first = compare(Words{"main", "HEAD", "--keep", scratch("first")} + options());
  EXPECT_EQ(first.text("/verdict"), "same");
  EXPECT_THAT(first.errors, HasSubstr("1 simulated, 0 from the cache"));
  const fs::path result = cached("results", ".json").at(0);
  const fs::file_time_type written = fs::last_write_time(result);

  const Outcome again = compare(Words{"main", "HEAD"} + options());
  EXPECT_THAT(again.errors, HasSubstr("Runs: 0 simulated, 1 from the cache\n"));
  EXPECT_EQ(again.json, first.json);
  EXPECT_EQ(fs::last_write_time(result), written);

  // A commit that leaves the ELFs as they were is built, but not simulated.
  const std::string head = commit("Explain", "words", "README");
  const Outcome moved = compare(Words{"main~", "main"} + options());
  EXPECT_THAT(moved.errors, HasSubstr("0 simulated"));
  EXPECT_THAT(moved.text("/notes/0"), HasSubstr("every ELF that ran is the same in both"));
  EXPECT_EQ(moved.text("/traces/0/head/provenance/revision/commit"), head);

  EXPECT_THAT(compare(Words{"main~", "main~", "--no-cache", "--keep", scratch("second")} + options()).errors,
              HasSubstr("1 simulated"));
  const Outcome apart = compare({scratch("first/base-1.json"), scratch("second/head-1.json")});
  EXPECT_EQ(apart.at<int64_t>("/traces/0/cycles/change"), 0);
  EXPECT_EQ(apart.json.at_pointer("/traces/0/stalls"), json::array());
}

TEST_F(Revisions, NoStaleScoreStandsForAnythingThatChanged) {
  commit("Start", "#include TURNS\n" +
                      add_kernel(0, "+", "for (int i = 0; i < kTurns; ++i) __asm__ volatile(\"nop\");"));
  const auto cycles = [&](const Words& more = {}) {
    const std::string build = fmt::format("cp '{}' turns.h && {} -DTURNS='\"turns.h\"'",
                                          scratch("the turns").string(), kBuildKernel);
    return compare(Words{"main", "main"} + options(build) + more).at("/traces/0/cycles/head");
  };
  write_file(scratch("the turns"), "enum { kTurns = 100 };");
  const uint64_t few = cycles();
  write_file(scratch("the turns"), "enum { kTurns = 900 };");
  const uint64_t many = cycles();
  EXPECT_GT(many, few);
  EXPECT_NE(cycles({"--set", "clock.minion_mhz=800"}), many);
}

TEST_F(Revisions, NoBuildOutlivesAHeaderAVariableOrAFileOfFlags) {
  edit("build.sh", fmt::format("{} -I \"$OUTSIDE\" \"@$OUTSIDE/flags\" $MORE_FLAGS", kBuildKernel));
  commit("Start", "#include <sign.h>\n" + add_kernel(0, "+ HEADER * FILE * VARIABLE *"));
  const auto status = [&](int header, int file, int variable) {
    write_file(scratch("sign.h"), fmt::format("#define HEADER {}", header));
    write_file(scratch("flags"), fmt::format("-DFILE={}", file));
    return runtime::run_process(
               Words{ETSIM_PROGRAM, "compare", cache_option(), "main", "main"} + options("sh build.sh"),
               {.environment = {{"OUTSIDE", scratch("")},
                                {"MORE_FLAGS", fmt::format("-DVARIABLE={}", variable)}}})
        .status;
  };
  EXPECT_EQ(status(1, 1, 1), 0);
  EXPECT_EQ(status(-1, 1, 1), 1);
  EXPECT_EQ(status(1, -1, 1), 1);
  EXPECT_EQ(status(1, 1, -1), 1);
}

TEST_F(Revisions, AnInputMustStayAsItIsForBothSides) {
  two_commits();
  const std::string log = write_file(scratch("log"), "");
  const Words arguments{"main~", "main", "--input", log};
  EXPECT_EQ(compare(arguments + options()).status, 0);
  EXPECT_THAT(compare(arguments + options(fmt::format("{} && echo >> '{}'", kBuildKernel, log))).errors,
              HasSubstr("an --input changed"));
}

TEST_F(Revisions, ABuildFromTheCheckoutIsRefusedWhereTheRevisionsDiffer) {
  commit("Start", "", "empty.h");
  two_commits();
  fs::create_directory_symlink(repository(), scratch("link"));
  const std::string link = scratch("link");
  const auto with = [&](const std::string& more) {
    return compare(Words{"main~", "main"} + options("etsim cc -o el_map_f32.elf " + more));
  };
  for (const std::string& more : {link + "/add.c", "add.c -I" + link, "\"" + link + "\"/add.c"}) {
    EXPECT_THAT(with(more).errors, HasSubstr("in your checkout")) << more;
  }
  EXPECT_EQ(with("\"$PWD/add.c\" -include " + link + "/empty.h").text("/verdict"), "faster");
}

TEST_F(Revisions, UncommittedWorkIsAHeadAndTheRepositoryIsOnlyRead) {
  commit("Ignore", "*.log", ".gitignore");
  const std::string start = commit("Start", add_kernel(2000));
  edit("add.c", "#include \"new.c\"\n");
  edit("new.c", add_kernel(1000));
  const std::string before = sim::hash_of(repository());

  const Outcome outcome = compare(Words{"main", "--each"} + options());
  EXPECT_EQ(sim::hash_of(repository()), before);
  EXPECT_EQ(outcome.text("/commits/1/verdict"), "faster") << outcome.errors;
  EXPECT_EQ(outcome.text("/head/commit"), start);
  EXPECT_THAT(compare(Words{"main", "main"} + options()).output, HasSubstr("no part of this head"));

  edit("build.log", "ignored");
  EXPECT_EQ(compare(Words{"main", "."} + options()).json.at("head"), outcome.json.at("head"));
  git({"add", "--all"});
  EXPECT_EQ(outcome.text("/head/uncommitted_tree"), git({"write-tree"}));
  edit("new.c", add_kernel(3000));
  EXPECT_EQ(compare(Words{"main"} + options()).text("/verdict"), "regression");
  EXPECT_THAT(cached("workspaces", ".c"), IsEmpty());
}

TEST_F(Revisions, ARevisionThatDoesNotBuildIsReportedWithItsLog) {
  commit("Start", add_kernel(2000));
  const std::string broken = commit("Broken", "#error unfinished");
  commit("Mended", add_kernel(1000));

  const Outcome at_the_head = compare(Words{"main~2", "main~"} + options());
  EXPECT_EQ(at_the_head.status, 2);
  EXPECT_THAT(at_the_head.errors, HasSubstr(broken.substr(0, 12) + " (Broken) does not build"));
  EXPECT_THAT(at_the_head.errors, HasSubstr("#error unfinished"));
  EXPECT_THAT(contents(cached("logs", ".log").at(0)), HasSubstr("#error unfinished"));

  const Outcome on_the_way = compare(Words{"main~2", "main", "--each"} + options());
  EXPECT_EQ(on_the_way.status, 2);
  EXPECT_THAT(on_the_way.text("/commits/1/failure"), HasSubstr("#error unfinished"));
  EXPECT_EQ(on_the_way.at<double>("/commits/2/traces/0/share_percent"), 100);
  EXPECT_THAT(on_the_way.output, HasSubstr("faster, with the 1 before"));

  EXPECT_THAT(compare(Words{"main", "main"} + options("true")).errors, HasSubstr("left no ELF"));
  const std::string twice = std::string(kBuildKernel) + " && mkdir copy && cp *.elf copy";
  EXPECT_THAT(compare(Words{"main", "main"} + options(twice)).errors, HasSubstr("--kernel-dir"));
  EXPECT_EQ(compare(Words{"main", "main", "--kernel-dir", "copy"} + options(twice)).status, 0);
  EXPECT_THAT(compare({"main", "main", "--repo", repository()}).errors, HasSubstr("needs --build"));
}

TEST_F(Revisions, BuildsStartCleanUnlessIncremental) {
  two_commits();
  const std::string lazy = std::string("test -e el_map_f32.elf || ") + kBuildKernel;
  EXPECT_EQ(compare(Words{"main~", "main", "--incremental"} + options(lazy)).text("/verdict"), "same");
  EXPECT_EQ(compare(Words{"main~", "main"} + options(lazy)).text("/verdict"), "faster");
}

TEST_F(Revisions, AKillInMidBuildLeavesNothingInTheWay) {
  two_commits();
  const fs::path started = scratch("started");
  const Words arguments =
      Words{"main~", "main"} + options(fmt::format("{}; if [ -d '{}' ]; then echo > '{}'; sleep 600; fi",
                                                   kBuildKernel, scratch("hang").string(), started.string()));
  fs::create_directory(scratch("hang"));
  {
    const Background killed(
        Words{ETSIM_PROGRAM, "compare", cache_option(), "--json", scratch("killed.json")} + arguments);
    ASSERT_TRUE(eventually([&] { return fs::exists(started); }));
    fs::remove(scratch("hang"));
    // The build outlives the program, and keeps its worktree to itself.
    kill(killed.id(), SIGKILL);
    EXPECT_EQ(compare(arguments).text("/verdict"), "faster");
    EXPECT_EQ(cached("workspaces", "add.c").size(), 1);
  }
  EXPECT_FALSE(fs::exists(scratch("killed.json")));
  EXPECT_TRUE(
      eventually([&] { return compare(arguments).status == 0 && cached("workspaces", "add.c").empty(); }));
  EXPECT_FALSE(fs::exists(repository() / ".git/worktrees"));
}

TEST_F(Revisions, AFullDiskLeavesNoHalfWrittenResult) {
  two_commits();
  const Words arguments = Words{"main~", "main"} + options();
  const Words command =
      Words{"compare", cache_option(), "--json", write_file(scratch("old.json"), "old")} + arguments;
  const auto expect_failure = [&](int kibibytes) {
    const runtime::ProcessResult outcome = on_full_disk(kibibytes, command);
    EXPECT_EQ(outcome.status, 2) << outcome.output;
    EXPECT_EQ(contents(scratch("old.json")), "old");
    EXPECT_THAT(cached("", ".partial"), IsEmpty());
    EXPECT_THAT(cached("workspaces", ".c"), IsEmpty());
  };
  expect_failure(0);  // at the first file
  expect_failure(4);  // in the build
  EXPECT_EQ(compare(arguments).text("/verdict"), "faster");
  expect_failure(4);  // in writing the comparison
  fs::remove_all(cache() / "results");
  expect_failure(4);  // in writing a result
  EXPECT_THAT(cached("results", ".json"), IsEmpty());
  EXPECT_EQ(compare(arguments).text("/verdict"), "faster");

  fs::resize_file(cached("results", ".json").at(0), 1000);
  EXPECT_THAT(compare(arguments).errors, HasSubstr("Runs: 1 simulated, "));
  EXPECT_EQ(
      runtime::run_process(
          Words{"sh", "-c", "\"$@\" > /dev/full", "sh", ETSIM_PROGRAM, "compare", cache_option()} + arguments)
          .status,
      2);
}

TEST_F(Revisions, OddNamesStayText) {
  const std::string branch = "$(>made);`>made`|'\"&";
  commit("Start", add_kernel(2000));
  git({"checkout", "--quiet", "-b", branch});
  commit("\x1b[2J \"$(>made)\" | <b>", add_kernel(1000));
  const Outcome outcome = compare(Words{":/Start", branch, "--each"} + options());
  EXPECT_EQ(outcome.text("/head/name"), branch) << outcome.errors;
  EXPECT_EQ(outcome.text("/commits/1/subject"), "\\x1b[2J \"$(>made)\" | <b>");
  EXPECT_THAT(outcome.output + outcome.errors, Not(HasSubstr("\x1b")));
  EXPECT_FALSE(fs::exists(repository() / "made") || fs::exists("made"));
  for (const char* name : {"--all", "^main", "main..main", "main:add.c", ""}) {
    const auto refused = runtime::run_process(Words{ETSIM_PROGRAM, "compare", cache_option()} + options() +
                                              Words{"--", "main", name});
    EXPECT_THAT(refused.errors, HasSubstr("is not a revision")) << name;
  }
}

TEST_F(Revisions, SubmodulesAreAtEachRevisionsCommit) {
  const std::string slow = commit("Slow", add_kernel(2000));
  const std::string fast = commit("Fast", add_kernel(1000));
  git({"submodule", "--quiet", "add", repository(), "inner"});
  for (const std::string& inner : {slow, fast}) {
    git({"-C", "inner", "checkout", "--quiet", inner});
    commit("Move the submodule", "#include \"inner/add.c\"\n");
  }
  EXPECT_EQ(compare(Words{"main~", "main"} + options()).text("/verdict"), "faster");
  edit("inner/add.c", add_kernel(1));
  EXPECT_THAT(compare(Words{"main"} + options()).errors,
              HasSubstr("submodule inner has uncommitted changes"));

  git({"-C", "inner", "checkout", "--quiet", "add.c"});
  git({"mv", "inner", "moved"});
  commit("Rename the submodule", "#include \"moved/add.c\"\n");
  EXPECT_EQ(compare(Words{"main~2", "main"} + options()).text("/verdict"), "faster");
  git({"rm", "--quiet", "moved"});
  commit("Remove the submodule", add_kernel(100));
  EXPECT_EQ(compare(Words{"main~", "main"} + options()).text("/verdict"), "faster");
}

// It launches a kernel kLaunches times, and prints its argument as llama-perplexity prints its estimate.
constexpr std::string_view kClient = R"(
#include <device-layer/IDeviceLayer.h>
#include <runtime/IRuntime.h>
#include <stdio.h>
int main(int, char** argv) {
  static std::byte elf[1 << 16];
  const size_t size = fread(elf, 1, sizeof elf, fopen("idle.elf", "rb"));
  std::shared_ptr<rt::IRuntime> runtime = rt::IRuntime::create(dev::IDeviceLayer::createPcieDeviceLayer());
  const rt::StreamId stream = runtime->createStream(runtime->getDevices().at(0));
  const rt::KernelId kernel = runtime->loadCode(stream, elf, size).kernel_;
  for (int i = 0; i < kLaunches; ++i) runtime->kernelLaunch(stream, kernel, elf, 8, 1);
  runtime->waitForStream(stream);
  fprintf(stderr, "Final estimate: PPL = %s +/- 0.5\n", argv[1]);
})";

TEST_F(Revisions, EachSideRunsItsOwnProgramOverTheStandIn) {
  edit("idle.c", "int entry_point(void) { return 0; }");
  commit("Start", fmt::format("enum {{ kLaunches = 3 }};{}", kClient), "client.cpp");
  commit("Fuse on the host", fmt::format("enum {{ kLaunches = 2 }};{}", kClient), "client.cpp");
  const std::string build =
      R"(etsim cc idle.c -o idle.elf && c++ -std=c++17 client.cpp -o client -I"$ET_PLATFORM/include" )"
      R"(-L"$ET_PLATFORM/lib" -Wl,-rpath,"$ET_PLATFORM/lib" -letsim_stand_in)";
  const auto with = [&](const std::string& run) {
    return compare({"main~", "main", "--repo", repository(), "--run", run, "--build", build});
  };
  const std::string run = fmt::format("./client $(cat '{}')", write_file(scratch("model"), "12.5").string());
  const Outcome outcome = with(run);
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  EXPECT_EQ(outcome.text("/verdict"), "faster");
  EXPECT_EQ(outcome.at<int>("/traces/0/launches/change"), -1);
  EXPECT_EQ(outcome.text("/traces/0/launch_changes/0/status"), "removed");
  EXPECT_EQ(outcome.at<double>("/traces/0/perplexity/head"), 12.5);
  EXPECT_EQ(outcome.json.at_pointer("/traces/0/base/kernel_files"),
            outcome.json.at_pointer("/traces/0/head/kernel_files"));

  // The stand-in takes this hash while its program exits.
  EXPECT_EQ(outcome.text("/traces/0/head/provenance/config_sha256"),
            etsim({"config"}).text("/provenance/config_sha256"));

  write_file(scratch("model"), "nan");
  EXPECT_EQ(with(run).text("/verdict"), "wrong");

  const Outcome silent = compare({"main~", "main", "--repo", repository(), "--run", "echo no device"});
  EXPECT_EQ(silent.status, 2);
  EXPECT_THAT(silent.errors, testing::AllOf(HasSubstr("left no result"), HasSubstr("| no device")));
}

// Building the real etsim twice takes too long for a test. This repository has its folders and its target,
// and its program passes the real one a clock from soc/ and a kernel set from kernels/.
TEST_F(Revisions, OfEtsimItselfShareTheHeadsChipAndBuildItOnce) {
  edit("CMakeLists.txt", fmt::format(R"cmake(cmake_minimum_required(VERSION 3.25)
project(etsim NONE)
add_custom_command(OUTPUT chip DEPENDS soc/clock COMMAND cp ../soc/clock chip COMMAND echo built >> "{}")
add_custom_target(etsim DEPENDS chip COMMAND sh ../runtime/link.sh))cmake",
                                     scratch("chip builds").string()));
  edit("runtime/link.sh", fmt::format(R"sh(mkdir -p bin
printf '#!/bin/sh\nexec "%s" "$@" %s %s\n' '{}' "$(cat chip)" "$(cat ../kernels/*)" > bin/etsim
chmod +x bin/etsim)sh",
                                      ETSIM_PROGRAM));
  edit("probes/hardware/energy.tsv", "");
  edit("soc/clock", "--set=clock.minion_mhz=400");
  commit("Start", "--disable=two-hart-norm", "kernels/old");
  fs::remove(repository() / "kernels/old");
  edit("soc/clock", "--set=clock.minion_mhz=800");
  commit("Change the kernels and the chip", "--enable=two-hart-norm", "kernels/new");
  commit("Explain", "words", "docs/page.md");

  const Outcome outcome = compare(
      {"main~2", "main", "--each", "--repo", repository(), "--trace", "rms-norm-2048", "--threshold=1"});
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  const Words alone{"run", "rms-norm-2048", "--set=clock.minion_mhz=800", "--reference=simd", "--threads=1"};
  EXPECT_EQ(outcome.at("/traces/0/cycles/base"),
            etsim(alone + Words{"--disable=two-hart-norm"}).at("/cycles"));
  EXPECT_EQ(outcome.at("/traces/0/cycles/head"), etsim(alone).at("/cycles"));
  EXPECT_THAT(outcome.output, HasSubstr("Both ran on the head's"));
  EXPECT_THAT(outcome.errors, HasSubstr("2 simulated"));
  EXPECT_EQ(contents(scratch("chip builds")), "built\n");
}

TEST_F(Revisions, TheBuildNamesItsCommitItsStackAndUncommittedWork) {
  for (const char* folder : {"cmake", "kernels", "runtime", "sim", "soc", "workloads"})
    edit(fs::path(folder) / "a.hpp", "");
  commit("Start", "", "probes/hardware/energy.tsv");
  git({"checkout", "--quiet", "-b", "work"});
  const std::string head = commit("A \"subject\"; @x@", "", "sim/b.hpp");
  const auto build_info = [&] {
    succeed({ETSIM_CMAKE, "-DSOURCE=" + repository().string(), "-DOUTPUT=" + scratch("info.cpp").string(),
             "-DGIT=git", "-P", source_path("cmake/WriteBuildInfo.cmake")},
            {.environment = sim::outside_any_repository()});
    return contents(scratch("info.cpp"));
  };
  std::string stack;
  for (const char letter : head + " A \"subject\"; @x@") stack += fmt::format("\\x{:02x}", letter);
  const std::string clean = build_info();
  EXPECT_THAT(clean, HasSubstr(fmt::format("\"{}\", \"\", \"{}\"", head, stack)));
  const std::string simulator = clean.substr(clean.rfind(", ") - 66);

  edit("kernels/new.hpp", "new");
  const std::string dirty = build_info();
  git({"add", "--all"});
  EXPECT_THAT(dirty, HasSubstr(git({"write-tree"})));
  EXPECT_THAT(dirty, HasSubstr(simulator));

  edit("soc/a.hpp", "changed");
  fs::remove_all(repository() / ".git");
  EXPECT_THAT(build_info(), testing::AllOf(HasSubstr("\"\", \"\", \"\""), Not(HasSubstr(simulator))));
}

}  // namespace
}  // namespace etsim::test
