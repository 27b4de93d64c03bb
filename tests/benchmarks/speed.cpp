// How fast the simulator is on this host. Not a test: it asserts no time.
#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>

#include "runtime/assembler.hpp"
#include "runtime/device.hpp"
#include "runtime/os/child_jobs.hpp"
#include "runtime/os/process.hpp"
#include "sim/options/data_folder.hpp"
#include "sim/options/options.hpp"
#include "sim/text/progress.hpp"
#include "sim/text/text_table.hpp"

namespace etsim::sim {
namespace {

struct Kernel {
  const char* source;
  unsigned iterations;  // about 25 M instructions on 2,048 harts
};

constexpr std::array kKernels{Kernel{"integer.S", 16}, Kernel{"vector.S", 18}, Kernel{"q8dot.S", 14}};

struct Sample {
  double seconds;
  uint64_t instructions;
  uint64_t cycles;
};

template <class Measure>
double median_of_three(Measure measure) {
  std::array values{measure(), measure(), measure()};
  std::ranges::sort(values);
  return values[1];
}

rusage children_usage() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return usage;
}

std::string checked_output(const std::vector<std::string>& command) {
  const runtime::ProcessResult result = runtime::run_process(command);
  if (result.status != 0) throw std::runtime_error(fmt::format("{} failed: {}", command[0], result.errors));
  return result.output;
}

// A fixed piece of work that lets figures from different hosts be compared.
double yardstick_seconds() {
  const auto user_seconds = [] {
    const timeval time = children_usage().ru_utime;
    return time.tv_sec + time.tv_usec / 1e6;
  };
  const double before = user_seconds();
  checked_output({"sh", "-c", "head -c 200M /dev/zero | md5sum"});
  return user_seconds() - before;
}

Sample launch(const Kernel& kernel, unsigned iterations, bool timed, unsigned threads,
              std::optional<uint32_t> shires = std::nullopt) {
  const runtime::ElfFile elf = runtime::assemble(data_folder() / "probes/speed" / kernel.source,
                                                 {fmt::format("-DITER={}", iterations)});
  runtime::Device device({}, threads);
  const runtime::LoadedKernel loaded = device.load_at_link_address(elf);
  const Stopwatch stopwatch;
  const runtime::LaunchReport report = device.launch(loaded, {}, {.shire_mask = shires, .timed = timed});
  if (!report.succeeded()) throw std::runtime_error(report.findings.front().message);
  return {stopwatch.seconds(), report.instructions, report.cycles};
}

struct Slope {
  double mips;
  uint64_t cycles;
};

// The slope between a short and a long run leaves out the kernel's set-up and the host's page faults.
Slope slope(const Kernel& kernel, bool timed, unsigned threads) {
  constexpr unsigned kUntimedFactor = 8;
  const Sample low = launch(kernel, 1, timed, threads);
  const Sample high = launch(kernel, kernel.iterations * (timed ? 1 : kUntimedFactor), timed, threads);
  return {(high.instructions - low.instructions) / (high.seconds - low.seconds) / 1e6, high.cycles};
}

void one_thread() {
  const double yardstick = median_of_three(yardstick_seconds);
  TextTable table({{"kernel", Align::left}, {"timed"}, {"a yardstick"}, {"untimed"}, {"a yardstick"}});
  for (const Kernel& kernel : kKernels) {
    std::vector<std::string> row{kernel.source};
    for (const bool timed : {true, false}) {
      const double mips = median_of_three([&] { return slope(kernel, timed, 1).mips; });
      row.insert(row.end(), {fmt::format("{:.1f}", mips), fmt::format("{:.2f}", mips * yardstick)});
    }
    table.add(row);
  }
  fmt::print("Millions of instructions a second, 2,048 harts, one thread; the yardstick took {:.2f} s\n{}\n",
             yardstick, table.text());
}

// What the host gives as many one-thread runs side by side, which is the most that threads could reach.
double independent_mips(const Kernel& kernel, unsigned processes) {
  const auto job = [&](size_t) { return std::to_string(slope(kernel, true, 1).mips); };
  double sum = 0;
  for (const runtime::JobOutcome& outcome :
       runtime::run_child_jobs(processes, processes, job, [](size_t) {})) {
    if (!outcome.succeeded) throw std::runtime_error(outcome.text);
    sum += std::stod(outcome.text);
  }
  return sum;
}

void thread_scaling() {
  const Kernel& kernel = kKernels.back();
  TextTable table({{"threads"}, {"one run"}, {"independent runs"}, {"ratio"}, {"cycles"}});
  for (unsigned threads = 1; threads <= std::min(host_cores(), soc::kShires); threads *= 2) {
    uint64_t cycles = 0;
    const double together = median_of_three([&] {
      const Slope measured = slope(kernel, true, threads);
      cycles = measured.cycles;
      return measured.mips;
    });
    const double apart =
        threads == 1 ? together : median_of_three([&] { return independent_mips(kernel, threads); });
    table.add({std::to_string(threads), fmt::format("{:.1f}", together), fmt::format("{:.1f}", apart),
               fmt::format("{:.0f}%", 100 * together / apart), grouped(cycles)});
  }
  fmt::print("Millions of instructions a second, {}, timed\n{}\n", kernel.source, table.text());
}

void work_scaling() {
  const Kernel& kernel = kKernels.back();
  TextTable table({{"shires"}, {"instructions"}, {"ns each"}});
  for (const auto& [shires, factor] : {std::pair{1U, 32U}, {~0U, 1U}, {~0U, 10U}}) {
    const Sample low = launch(kernel, 1, true, 1, shires);
    const Sample high = launch(kernel, kernel.iterations * factor, true, 1, shires);
    table.add(
        {std::to_string(std::popcount(shires)), grouped(high.instructions),
         fmt::format("{:.0f}", 1e9 * (high.seconds - low.seconds) / (high.instructions - low.instructions))});
  }
  fmt::print("Time for an instruction, {}, timed, one thread\n{}\n", kernel.source, table.text());
}

double children_seconds() {
  const rusage usage = children_usage();
  return usage.ru_utime.tv_sec + usage.ru_stime.tv_sec +
         (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

// The line of a report that starts with the title, without it.
std::string line_of(const std::string& report, const std::string& title) {
  const size_t at = report.find('\n' + title);
  if (at == std::string::npos) return "";
  const size_t start = report.find_first_not_of(' ', at + 1 + title.size());
  return report.substr(start, report.find_first_of(" \n", start) - start);
}

// ETSIM_OTHER names another etsim, such as a release, for the rows to be set against its timed token.
void token() {
  using Words = std::vector<std::string>;
  const runtime::TemporaryFolder scratch;
  const char* const other = std::getenv("ETSIM_OTHER");
  TextTable table({{"case", Align::left}, {"CPU seconds"}, {"seconds"}, {"over the first"}, {"cycles"}});
  double first = 0;
  const auto measure = [&](const std::string& name, Words command) {
    command.insert(command.begin(), {"env", "ETSIM_CACHE=" + (scratch.path() / "cache").string()});
    command.emplace_back("--reference=simd");
    const Stopwatch stopwatch;
    const double before = children_seconds();
    const std::string report = checked_output(command);
    const double seconds = children_seconds() - before;
    if (first == 0) first = seconds;
    table.add({name, fmt::format("{:.1f}", seconds), fmt::format("{:.1f}", stopwatch.seconds()),
               fmt::format("{:.3f}", seconds / first), line_of(report, "Cycles:")});
  };
  if (other != nullptr) {
    measure("the other's token", {other, "run"});
    measure("the other's, untimed", {other, "run", "--untimed"});
    measure("the other's resident, untimed", {other, "run", "--untimed", "--kernels=resident"});
  }
  measure("--timed", {ETSIM_PROGRAM, "run", "--timed"});
  measure("the token, empty cache", {ETSIM_PROGRAM, "run"});
  measure("nothing edited", {ETSIM_PROGRAM, "run"});
  measure("another kernel for K and V", {ETSIM_PROGRAM, "run", "--disable=q8-split-k"});
  measure("--untimed", {ETSIM_PROGRAM, "run", "--untimed"});
  measure("resident, --timed", {ETSIM_PROGRAM, "run", "--kernels=resident", "--timed"});
  measure("resident", {ETSIM_PROGRAM, "run", "--kernels=resident"});
  measure("resident, --untimed", {ETSIM_PROGRAM, "run", "--kernels=resident", "--untimed"});

  // Folders with an ADD of their own, which differ in an idle loop.
  std::array<std::string, 3> folders;
  for (size_t i = 0; i < folders.size(); ++i) {
    std::filesystem::create_directory(folders[i] = scratch.path() / std::to_string(i));
    checked_output({ETSIM_PROGRAM, "cc", ETSIM_BENCHMARK_KERNEL, fmt::format("-DIDLE_TURNS={}", 10 * i), "-o",
                    folders[i] + "/el_map_f32.elf"});
  }
  measure("a folder, with compare's checks", {ETSIM_PROGRAM, "compare", folders[0], folders[0], "--fill-in"});
  measure("compare after an edit", {ETSIM_PROGRAM, "compare", folders[0], folders[1], "--fill-in"});
  measure("run after an edit",
          {ETSIM_PROGRAM, "run", "--kernels", folders[2], "--fill-in", "--check", "--profile"});
  fmt::print("A token of Llama 3.2 1B on {} cores; the most memory was {} MB\n{}\n", host_cores(),
             children_usage().ru_maxrss * 1024 / 1'000'000, table.text());
}

}  // namespace
}  // namespace etsim::sim

int main(int argc, char** argv) {
  const std::vector<std::pair<std::string, void (*)()>> parts{{"token", etsim::sim::token},
                                                              {"speed", etsim::sim::one_thread},
                                                              {"threads", etsim::sim::thread_scaling},
                                                              {"work", etsim::sim::work_scaling}};
  const std::set<std::string> wanted(argv + 1, argv + argc);
  const auto is_wanted = [&](const auto& part) { return wanted.contains(part.first); };
  if (std::ranges::count_if(parts, is_wanted) != std::ssize(wanted)) {
    std::fputs("Usage: etsim_benchmark [token] [speed] [threads] [work]\n", stderr);
    return 2;
  }
  try {
    for (const auto& part : parts) {
      if (wanted.empty() || is_wanted(part)) part.second();
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "etsim_benchmark: %s\n", error.what());
    return 1;
  }
}
