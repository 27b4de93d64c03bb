#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <fstream>
#include <map>
#include <sstream>

#include "tests/sim/program.hpp"

namespace etsim::test {
namespace {

namespace json = boost::json;
using testing::HasSubstr;

// Hart 1 returns at once, which leaves the minion to hart 0.
constexpr std::string_view kOnlyHart0 = "csrr t0, hartid; beqz t0, alone; return 0; alone:\n";

uint64_t cycles_of(const json::value& entry, std::string_view cause) {
  const json::value* cycles = entry.at("causes").as_object().if_contains(cause);
  return cycles != nullptr ? cycles->to_number<uint64_t>() : 0;
}

uint64_t all_cycles(const json::value& entry) {
  uint64_t sum = 0;
  for (const auto& cause : entry.at("causes").as_object()) sum += cause.value().to_number<uint64_t>();
  return sum;
}

uint64_t sum_of(const json::value& list, std::string_view key) {
  uint64_t sum = 0;
  for (const json::value& entry : list.as_array()) sum += entry.at(key).to_number<uint64_t>();
  return sum;
}

std::vector<std::string> lines_of(const std::filesystem::path& path) {
  std::ifstream file(path);
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

class Profile : public ProgramTest {
 protected:
  Outcome exec(const std::string& body, std::vector<std::string> options = {}) const {
    options.insert(options.begin(),
                   {"exec", saved(assemble_text(body, {"-g"})), "--minions", "1", "--profile"});
    return etsim(options);
  }

  Outcome norm(std::vector<std::string> options) const {
    options.insert(options.begin(), {"run", "rms-norm-2048", "--kernels=generic", "--enable=two-hart-norm",
                                     "--profile", "--harts", "0,1"});
    return etsim(options);
  }

  Outcome one_layer(std::vector<std::string> options) const {
    options.insert(options.begin(), {"run", source_path("tests/data/tiny-llama.json"), "--layers", "1",
                                     "--set", "chip.shires=4"});
    return etsim(options);
  }

  json::value read_json(std::string_view name) const {
    return json::parse(runtime::read_file(scratch(name), 1 << 26));
  }
};

void expect_harts_add_up(const Outcome& outcome, size_t harts, uint64_t cycles) {
  const json::array& list = outcome.json.at_pointer("/profile/harts").as_array();
  ASSERT_EQ(list.size(), harts);
  for (const json::value& hart : list) ASSERT_EQ(all_cycles(hart), cycles) << hart;
}

TEST_F(Profile, CausesAddUpForEachHartLaunchLineAndFunction) {
  const Outcome outcome = one_layer({"--profile"});
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  expect_harts_add_up(outcome, 256, outcome.at("/kernel_cycles"));
  const json::value& profile = outcome.json.at("profile");
  EXPECT_EQ(cycles_of(profile, "issued"), outcome.at("/instructions"));
  for (const json::value& launch : profile.at("launches").as_array()) {
    EXPECT_EQ(all_cycles(launch), 256 * launch.at("cycles").to_number<uint64_t>());
  }
  for (const json::value& kernel : profile.at("kernels").as_array()) {
    uint64_t in_lines = 0;
    uint64_t in_functions = 0;
    for (const json::value& line : kernel.at("lines").as_array()) in_lines += all_cycles(line);
    for (const json::value& function : kernel.at("functions").as_array()) {
      if (function.at("path").as_array().size() == 1) in_functions += all_cycles(function);
    }
    EXPECT_EQ(in_lines, all_cycles(kernel) - cycles_of(kernel, "finished"));
    EXPECT_EQ(in_functions, in_lines);
  }
}

TEST_F(Profile, CausesAddUpWhenALaunchFails) {
  for (const char* body : {"csrwi fcc, 0", "nop; fdiv.s f0, f1, f2", "1: addi t0, t0, 1; bnez t0, 1b"}) {
    const Outcome outcome = exec(body, {"--max-cycles", "5000", "--log", scratch("log"), "--vcd",
                                        scratch("vcd"), "--timeline", scratch("timeline")});
    ASSERT_EQ(outcome.status, 1) << body << outcome.errors;
    expect_harts_add_up(outcome, 2, outcome.at("/cycles"));
  }
  exec("csrwi fcc, 0", {"--log", scratch("log")});
  EXPECT_THAT(lines_of(scratch("log")).back(), testing::ContainsRegex("never .* fcc"));
}

TEST_F(Profile, WatchingChangesNoCycleAndThreadsChangeNoProfile) {
  const Outcome plain = one_layer({});
  const Outcome watched = one_layer({"--profile", "--threads", "1", "--timeline", scratch("timeline")});
  EXPECT_FALSE(plain.has("profile"));
  EXPECT_EQ(watched.json.at("counters"), plain.json.at("counters"));
  for (size_t i = 0; i < plain.list("launches").size(); ++i) {
    EXPECT_EQ(watched.list("launches").at(i).at("cycles"), plain.list("launches").at(i).at("cycles"));
  }
  EXPECT_TRUE(one_layer({"--profile", "--threads", "3", "--no-cache"}).json.at("profile") ==
              watched.json.at("profile"));
}

TEST_F(Profile, NamesTheCauseAndTheLineThatAKernelWasBuiltToHave) {
  // Assemblers differ on which line a .rept belongs to.
  const auto times = [](size_t count, const std::string& text) {
    return fmt::format("{}", fmt::join(std::vector(count, text), "; "));
  };
  struct Case {
    std::string cause;
    std::string line;  // runs 200 times, with s1 at a new line of DRAM and s2 at one of the scratchpad
  };
  for (const auto& [cause, line] : std::vector<Case>{
           {"issued", times(40, "addi t1, t1, 1")},
           {"fetch", times(8, "j 2f; 2: nop")},
           {"dependency", times(20, "fadd.ps f0, f0, f0")},
           {"miss_l2", "ld t1, 0(s2); add t2, t1, t1"},
           {"miss_l3", "li t1, 0x80800000; add t1, t1, s3; ld t1, 0(t1); add t2, t1, t1"},
           {"miss_dram", "ld t1, 0(s1); add t2, t1, t1"},
           {"replay_queue", "sd t1, 0(s1)"},
           {"cache_operation", "li t1, 1 << 58; or t1, t1, s1; csrw prefetch_va, t1; csrwi tensor_wait, 4"},
           {"barrier", times(8, "csrrwi t1, flb, 0; add t2, t1, t1")},
           {"atomic", "amoaddg.w t1, t1, (s1); add t2, t1, t1"},
           {"tensor", "li t1, 15 << 51 | 15 << 47; csrw tensor_fma, t1; csrwi tensor_wait, 7"},
           {"tensor_load", "csrwi ucache_control, 3; csrw tensor_load, s1; csrwi tensor_wait, 0"}}) {
    const Outcome outcome =
        exec(std::string(kOnlyHart0) +
             "li s0, 200; li s1, 0x8010000000; li s2, 0xbf800000; li s3, 0; li t6, 0; 1:\n" + line +
             "\naddi s1, s1, 64; addi s2, s2, 64; addi s3, s3, 64; addi s0, s0, -1; bnez s0, 1b");
    ASSERT_EQ(outcome.status, 0) << cause << outcome.errors;
    const json::array& lines = outcome.json.at_pointer("/profile/kernels/0/lines").as_array();
    const json::value& costliest = *std::ranges::max_element(lines, {}, all_cycles);
    EXPECT_THAT(std::string(costliest.at("source").as_string()), testing::EndsWith("kernel.S:3")) << cause;
    EXPECT_GT(cycles_of(costliest, cause), all_cycles(costliest) / 2) << cause << ": " << costliest;
    EXPECT_LT(cycles_of(outcome.json.at_pointer("/profile/harts/0"), "sibling"), 20) << cause;
  }
}

TEST_F(Profile, TwoBusyHartsLoseCyclesToEachOther) {
  const Outcome outcome =
      exec("li s0, 100; 1: .rept 100; addi t1, t1, 1; .endr; addi s0, s0, -1; bnez s0, 1b");
  const json::value& profile = outcome.json.at("profile");
  EXPECT_GT(cycles_of(profile, "sibling"), cycles_of(profile, "issued") * 3 / 4);
}

TEST_F(Profile, TrafficAgreesWithTheCounters) {
  const Outcome outcome = one_layer({"--profile"});
  const json::value& profile = outcome.json.at("profile");
  EXPECT_GT(outcome.at("/counters/dram_reads"), 0);
  EXPECT_EQ(sum_of(profile.at("dram_channels"), "bytes_read"), 64 * outcome.at("/counters/dram_reads"));
  EXPECT_EQ(sum_of(profile.at("links"), "bytes"), outcome.at("/counters/mesh_byte_hops"));
}

TEST_F(Profile, AStreamHasKnownHitRatesBanksAndRoofline) {
  // Four loads from each of 1,000 lines, 1 KiB apart so that they share bank 0 and channel 8.
  const Outcome outcome = exec(std::string(kOnlyHart0) +
                               "li s0, 1000; li s1, 0x8010000100\n"
                               "1: .rept 4; flw.ps f1, 0(s1); fadd.ps f0, f0, f1; .endr\n"
                               "addi s1, s1, 1024; addi s0, s0, -1; bnez s0, 1b");
  EXPECT_DOUBLE_EQ(outcome.at<double>("/profile/levels/l1/hit_rate"), 0.75);
  EXPECT_LT(outcome.at<double>("/profile/levels/l3/hit_rate"), 0.01);
  EXPECT_NEAR(outcome.at<double>("/profile/dram_channels/8/bytes_read"), 64'000, 256);
  EXPECT_GE(outcome.at("/profile/shires/0/bank_bytes/0"), 64'000);
  EXPECT_LT(outcome.at("/profile/shires/0/bank_bytes/1"), 1000);
  EXPECT_DOUBLE_EQ(outcome.at<double>("/profile/idle_shires"), 31);
  EXPECT_EQ(outcome.at<double>("/profile/roofline/operations"), 4000 * 8);
  EXPECT_EQ(outcome.text("/profile/roofline/bound"), "dram");
  const double least_seconds =
      1000 * outcome.json.at("config").at("dram.line_interval_ps").to_number<double>() * 1e-12 / 16;
  const double reached = least_seconds / (outcome.at<double>("/cycles") / 600e6);
  EXPECT_NEAR(outcome.at<double>("/profile/roofline/reached"), reached, reached / 100);
}

TEST_F(Profile, TheLogAndTheWaveformTellTheSameStory) {
  const Outcome outcome = exec(
      "li a5, 0x123\nmul a5, a5, a5\nadd a4, a5, a5",
      {"--harts", "1", "--log", scratch("log"), "--vcd", scratch("vcd"), "--set", "clock.minion_mhz=500"});
  const std::vector<std::string> log = lines_of(scratch("log"));
  ASSERT_EQ(log.size(), 2 + cycles_of(outcome.json.at("profile"), "issued"));
  EXPECT_THAT(log[4], testing::ContainsRegex("add a4, a5, a5 +a4=0x29592 .*kernel.S:3 .*dependency"));

  constexpr uint64_t kPicosecondsPerCycle = 2000;
  std::map<std::string, std::string> values;
  std::vector<std::pair<uint64_t, uint64_t>> issues;
  uint64_t now = 0;
  for (const std::string& line : lines_of(scratch("vcd"))) {
    if (line.starts_with('b')) values[line.substr(line.find(' ') + 1)] = line.substr(1, line.find(' ') - 1);
    if (line.ends_with("i1")) values["i1"] = line.substr(0, 1);
    if (!line.starts_with('#')) continue;
    for (const uint64_t next = std::stoull(line.substr(1)) / kPicosecondsPerCycle; now < next; ++now) {
      if (values["i1"] == "1")
        issues.emplace_back(now - outcome.at("/launch_cycles"), std::stoull(values["p1"], nullptr, 2));
    }
  }
  ASSERT_EQ(issues.size(), log.size() - 2);
  for (size_t i = 0; i < issues.size(); ++i) {
    std::pair<uint64_t, uint64_t> logged;
    std::istringstream(log[i + 2]) >> logged.first >> std::hex >> logged.second;
    EXPECT_EQ(issues[i], logged);
  }
}

TEST_F(Profile, TheTimelineShowsTheNormsExchange) {
  const Outcome outcome = norm({"--timeline", scratch("timeline")});
  const json::value timeline = read_json("timeline");
  std::vector<std::string> commands;
  uint64_t covered = 0;
  for (const json::value& event : timeline.at("traceEvents").as_array()) {
    if (event.at("tid") != 10'001) continue;
    if (event.at("ph") == "i") commands.emplace_back(event.at("name").as_string());
    if (event.at("ph") == "X") covered += event.at("args").at("cycles").to_number<uint64_t>();
  }
  EXPECT_THAT(commands, testing::ElementsAre("flush_va", "tensor_wait", "send credits", "fcc", "evict_va",
                                             "tensor_wait"));
  EXPECT_EQ(covered + cycles_of(outcome.json.at_pointer("/profile/harts/1"), "finished"),
            outcome.at("/kernel_cycles"));
}

TEST_F(Profile, TheTimelinesDramRatesAddUpToTheLinesMoved) {
  const Outcome outcome = norm({"--timeline", scratch("timeline")});
  const json::value timeline = read_json("timeline");
  constexpr double kNanosecondsPerInterval = 1024 / 0.6;
  double bytes = 0;
  for (const json::value& event : timeline.at("traceEvents").as_array()) {
    if (event.at("ph") == "C" && event.at("args").as_object().contains("GB/s"))
      bytes += event.at("args").at("GB/s").to_number<double>() * kNanosecondsPerInterval;
  }
  EXPECT_NEAR(bytes, 64.0 * (outcome.at("/counters/dram_reads") + outcome.at("/counters/dram_writes")), 1);
}

TEST_F(Profile, ALongTimelineIsCutShortAndSaysSo) {
  const Outcome outcome =
      exec("li s0, 40000; 1: csrrwi t1, flb, 0; add t2, t1, t1; addi s0, s0, -1; bnez s0, 1b",
           {"--timeline", scratch("timeline")});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.errors, HasSubstr("cut short"));
  const json::value timeline = read_json("timeline");
  EXPECT_EQ(timeline.at_pointer("/otherData/cut_short"), true);
  EXPECT_LT(timeline.at("traceEvents").as_array().size(), 100'010);
}

TEST_F(Profile, CallgrindAnnotateReadsTheSameCycles) {
  const Outcome outcome = norm({"--callgrind", scratch("callgrind")});
  runtime::ProcessResult annotated = runtime::run_process(
      {"callgrind_annotate", "--auto=no", "--threshold=100", "--show=barrier", scratch("callgrind")});
  EXPECT_EQ(annotated.status, 0);
  EXPECT_EQ(annotated.errors, "");
  std::erase(annotated.output, ',');
  const std::string barrier = std::to_string(cycles_of(outcome.json.at("profile"), "barrier"));
  EXPECT_THAT(annotated.output, testing::ContainsRegex(
                                    barrier + " \\(100.0%\\) +kernels/et/lib/shire_barrier.hpp:take_credit"));
}

TEST_F(Profile, SamplingProfilesTheTimedLaunchesAndSaysSo) {
  const Outcome outcome = etsim(
      {"run", source_path("tests/data/tiny-llama.json"), "--sample", "--profile", "--set", "chip.shires=1"});
  EXPECT_EQ(cycles_of(outcome.json.at("profile"), "issued"), outcome.at("/timed_instructions"));
  EXPECT_THAT(outcome.output, HasSubstr("were not timed"));
}

TEST_F(Profile, RefusesBadOptions) {
  const std::string elf = saved(assemble_text("nop"));
  expect_refusal({"exec", elf, "--profile", "--untimed"}, "excludes");
  expect_refusal({"exec", elf, "--harts", "0"}, "--harts needs");
  expect_refusal({"exec", elf, "--profile", "--harts", "2112"}, "from 0 to 2111");
  expect_refusal({"exec", elf, "--log", scratch("log"), "--harts", "0,64"}, "hart 64 is on shire 1");
  expect_refusal({"exec", elf, "--vcd", scratch("absent/vcd")}, "cannot write");
  expect_refusal({"exec", elf, "--log", elf}, "already reads or writes");
  expect_refusal({"exec", elf, "--log", scratch("log"), "--vcd", scratch("log")}, "already reads or writes");
  EXPECT_FALSE(std::filesystem::exists(scratch("log")));
}

TEST_F(Profile, TheGuidesCommandsRunAndItsClaimsHold) {
  std::string script = "set -e; cd \"$1\"; PATH=$(dirname \"$2\"):$PATH\n";
  for (const std::string& line : lines_of(source_path("docs/profiling.md"))) {
    if (line.starts_with("    ")) script += line + '\n';
  }
  const runtime::ProcessResult shell =
      runtime::run_process({"bash", "-c", script, "guide", scratch(""), ETSIM_PROGRAM});
  ASSERT_EQ(shell.status, 0) << shell.errors;
  EXPECT_THAT(shell.output,
              testing::ContainsRegex("flw.ps[^\n]*\n[^\n]*vector.hpp[^\n]*\n[^\n]*fmadd.ps[^\n]*miss_dram"));

  const json::value advice = read_json("before.json").at_pointer("/profile/advice");
  EXPECT_EQ(advice.at(0).at("limiter"), "imbalance");
  EXPECT_EQ(advice.at(1).at("limiter"), "latency");

  const json::value profile = read_json("norm.json").at("profile");
  const uint64_t all = all_cycles(profile);
  EXPECT_GT(cycles_of(profile, "miss_dram"), all / 2);
  EXPECT_LT(cycles_of(profile, "issued"), all / 5);
  EXPECT_LT(cycles_of(profile, "barrier") + cycles_of(profile, "cache_operation"), all / 20);
  EXPECT_LT(profile.at_pointer("/roofline/reached").to_number<double>(), 0.02);
  EXPECT_NEAR(profile.at("idle_shires").to_number<double>(), 30, 1.5);
  std::map<std::string, uint64_t> functions;
  for (const json::value& function : profile.at_pointer("/kernels/0/functions").as_array()) {
    functions[std::string(function.at("path").as_array().back().as_string())] += all_cycles(function);
  }
  EXPECT_GT(functions.at("scale_and_weigh"), functions.at("sum_of_squares"));
  EXPECT_LT(read_json("more.json").at("kernel_cycles").to_number<double>(),
            0.9 * profile.at("cycles").to_number<double>());
}

}  // namespace
}  // namespace etsim::test
