// The profile for the terminal. It shows what is large; the JSON result and the callgrind file hold the rest.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "sim/profile/memory_use.hpp"
#include "sim/profile/mesh_links.hpp"
#include "sim/profile/profile.hpp"
#include "sim/text/text_table.hpp"

namespace etsim::sim {
namespace {

constexpr size_t kMostLaunches = 12;
constexpr size_t kMostLines = 10;
constexpr size_t kMostInstructions = 16;
constexpr ptrdiff_t kInstructionsOfContext = 2;
constexpr double kLeastKernelShare = 0.05;
constexpr double kLeastFunctionShare = 0.02;

std::string percent(double part, double whole = 1) {
  return fmt::format("{:.1f}%", 100 * fraction(part, whole));
}

// The `most` largest of `items`, the largest first.
template <class Range, class Size>
auto largest(const Range& items, size_t most, Size size) {
  std::vector<const typename Range::value_type*> ranked;
  ranked.reserve(items.size());
  for (const auto& item : items) ranked.push_back(&item);
  std::ranges::stable_sort(ranked, std::greater(), [&](const auto* item) { return size(*item); });
  ranked.resize(std::min(most, ranked.size()));
  return ranked;
}

constexpr auto kByRunningCycles = [](const auto& entry) { return entry.second.running(); };

// "miss_dram 61%, issued 20%, fetch 9%"
std::string main_causes(CauseCycles cycles) {
  constexpr size_t kMostNamed = 3;
  cycles[soc::Cause::finished] = 0;
  std::vector<std::string> parts;
  for (const uint64_t* value : largest(cycles.values, kMostNamed, std::identity())) {
    if (*value == 0) break;
    parts.push_back(fmt::format("{} {:.0f}%", soc::kCauseNames[value - cycles.values.data()],
                                100 * fraction(*value, cycles.total())));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string heading(const Profile& profile) {
  const std::set<unsigned>& chosen = profile.choice.profiled;
  std::string text = fmt::format(
      "\nProfile of {} simulated kernel cycles, on {}\n", grouped(profile.usage.cycles),
      chosen.empty() ? fmt::format("{} harts", profile.harts.size())
                     : fmt::format("hart{} {}", chosen.size() == 1 ? "" : "s", fmt::join(chosen, ", ")));
  if (profile.untimed_launches != 0) {
    text += fmt::format("{} launches were not timed, and are left out.\n", profile.untimed_launches);
  }
  return text;
}

std::string cause_table(const CauseCycles& causes) {
  TextTable table({{"cause", Align::left}, {"hart-cycles"}, {"share"}});
  for (size_t i = 0; i < kCauses; ++i) {
    const uint64_t cycles = causes.values[i];
    if (cycles != 0)
      table.add({std::string(soc::kCauseNames[i]), grouped(cycles), percent(cycles, causes.total())});
  }
  table.add({"total", grouped(causes.total())});
  return table.text();
}

std::string launch_table(const Profile& profile) {
  TextTable table({{"launch", Align::left},
                   {"cycles"},
                   {"idle shires"},
                   {"of roofline"},
                   {"limiter in the kernel", Align::left},
                   {"all harts, while running", Align::left}});
  const auto cycles = [](const LaunchProfile& launch) { return launch.usage.cycles; };
  for (const LaunchProfile* launch : largest(profile.launches, kMostLaunches, cycles)) {
    const Usage& usage = launch->usage;
    const Roofline roofline(usage.counters, usage.cycles, profile.config);
    table.add({launch->name, grouped(usage.cycles), fmt::format("{:.1f}", usage.idle_shires(profile.config)),
               percent(roofline.reached()), std::string(name_of(launch->path.limiter())),
               main_causes(usage.causes)});
  }
  if (profile.launches.size() > kMostLaunches) {
    table.add({fmt::format("and {} more", profile.launches.size() - kMostLaunches)});
  }
  return table.text();
}

std::string level_table(const soc::Counters& counters) {
  TextTable table({{"level", Align::left}, {"hit rate"}, {"bytes read"}, {"bytes written"}});
  for (const LevelUse& level : level_uses(counters)) {
    table.add({std::string(level.name), level.hit_rate ? percent(*level.hit_rate) : "-",
               grouped(level.bytes_read), grouped(level.bytes_written)});
  }
  return table.text();
}

std::string traffic_table(const Traffic& traffic) {
  TextTable table(
      {{"bytes through", Align::left}, {"all"}, {"in use"}, {"the busiest"}, {"which is", Align::left}});
  const auto add = [&](const char* name, std::span<const uint64_t> bytes, const auto& describe) {
    const auto busiest = std::ranges::max_element(bytes);
    if (busiest == bytes.end() || *busiest == 0) return table.add({name, "0"});
    table.add({name, grouped(std::reduce(bytes.begin(), bytes.end())),
               grouped(bytes.size() - std::ranges::count(bytes, 0)), grouped(*busiest),
               describe(busiest - bytes.begin())});
  };
  add("cache banks", traffic.banks,
      [](size_t i) { return fmt::format("shire {}, bank {}", i / kBanksPerShire, i % kBanksPerShire); });

  const std::vector<LinkLoad> links = used_links(traffic);
  std::vector<uint64_t> link_bytes(links.size());
  std::ranges::transform(links, link_bytes.begin(), &LinkLoad::bytes);
  add("mesh links", link_bytes, [&](size_t i) {
    return fmt::format("({}, {}) to ({}, {})", links[i].from.x, links[i].from.y, links[i].to.x,
                       links[i].to.y);
  });

  std::array<uint64_t, kDramChannels> channel_bytes{};
  std::ranges::transform(traffic.dram_reads, traffic.dram_writes, channel_bytes.begin(), std::plus());
  add("DRAM channels", channel_bytes, [](size_t i) { return fmt::format("channel {}", i); });
  return table.text();
}

// Shares are of the cycles in which the kernel's harts were running.
class CodeTable {
 public:
  CodeTable(const KernelProfile& kernel, const std::string& title)
      : whole_(kernel.usage.causes.running()),
        table_({{"share"}, {"hart-cycles"}, {"issued"}, {title, Align::left}, {"causes", Align::left}}) {}

  void add(const std::string& label, const CauseCycles& cycles) {
    table_.add({percent(cycles.total(), whole_), grouped(cycles.total()), grouped(cycles[soc::Cause::issued]),
                label, main_causes(cycles)});
  }
  void add(const std::string& remark) { table_.add({"", "", "", remark}); }
  std::string text() const { return table_.text(); }

 private:
  uint64_t whole_;
  TextTable table_;
};

std::string function_table(const KernelProfile& kernel) {
  CodeTable table(kernel, "function, and those inlined into it");
  for (const auto& [path, cycles] : kernel.functions()) {
    if (fraction(cycles.total(), kernel.usage.causes.running()) < kLeastFunctionShare) continue;
    table.add(std::string(2 * (path.size() - 1), ' ') + path.back(), cycles);
  }
  return table.text();
}

std::string line_table(const KernelProfile& kernel) {
  CodeTable table(kernel, "source line");
  const std::map<std::string, CauseCycles> lines = kernel.lines();
  for (const auto* line : largest(lines, kMostLines, kByRunningCycles)) table.add(line->first, line->second);
  return table.text();
}

// A stall is charged to the instruction that waits, so what it waits for is often just above it.
std::set<uint64_t> hottest_with_context(const std::map<uint64_t, CauseCycles>& instructions) {
  std::set<uint64_t> addresses;
  for (const auto* hot : largest(instructions, kMostInstructions, kByRunningCycles)) {
    auto entry = instructions.find(hot->first);
    addresses.insert(entry->first);
    for (ptrdiff_t i = 0; i < kInstructionsOfContext && entry != instructions.begin(); ++i) {
      addresses.insert((--entry)->first);
    }
  }
  return addresses;
}

std::string disassembly(const KernelProfile& kernel) {
  constexpr uint64_t kLongestInstruction = 4;
  CodeTable table(kernel, "the costliest instructions");
  uint64_t previous = 0;
  std::string source;
  for (const uint64_t pc : hottest_with_context(kernel.instructions)) {
    const runtime::CodePlace& place = kernel.code->at(pc);
    if (previous != 0 && pc - previous > kLongestInstruction) table.add("  ...");
    if (place.line != 0 && place.source() != source) table.add(place.source());
    table.add(fmt::format("  {:x}  {}", pc, place.instruction), kernel.instructions.at(pc));
    previous = pc;
    source = place.source();
  }
  return table.text();
}

std::string kernel_text(const KernelProfile& kernel, const Profile& profile) {
  const Usage& usage = kernel.usage;
  std::string title = fmt::format("Kernel {}: {} of the cycles; {}\n", kernel.code->kernel(),
                                  percent(usage.cycles, profile.usage.cycles), main_causes(usage.causes));
  if (fraction(usage.cycles, profile.usage.cycles) < kLeastKernelShare) return title;
  return fmt::format("{}\n{}\n{}\n{}\n", title, function_table(kernel), line_table(kernel),
                     disassembly(kernel));
}

}  // namespace

std::string to_text(const Profile& profile) {
  std::string text =
      fmt::format("{}\n{}\n{}\n{}\n{}\n", heading(profile), cause_table(profile.usage.causes),
                  launch_table(profile), level_table(profile.usage.counters), traffic_table(profile.traffic));
  const auto cycles = [](const auto& entry) { return entry.second.usage.cycles; };
  for (const auto* entry : largest(profile.kernels, profile.kernels.size(), cycles)) {
    text += kernel_text(entry->second, profile);
  }
  return text;
}

}  // namespace etsim::sim
