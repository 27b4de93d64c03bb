#include "sim/profile/profile.hpp"

#include <numeric>

namespace etsim::sim {
namespace {

template <size_t Size>
void add_each(std::array<uint64_t, Size>& sums, const std::array<uint64_t, Size>& terms) {
  for (size_t i = 0; i < Size; ++i) sums[i] += terms[i];
}

}  // namespace

Usage& Usage::operator+=(const Usage& other) {
  launches += other.launches;
  cycles += other.cycles;
  busy_shire_cycles += other.busy_shire_cycles;
  causes += other.causes;
  counters += other.counters;
  return *this;
}

std::map<FunctionPath, CauseCycles> KernelProfile::functions() const {
  std::map<FunctionPath, CauseCycles> sums;
  for (const auto& [pc, cycles] : instructions) {
    for (FunctionPath path = code->at(pc).functions; !path.empty(); path.pop_back()) sums[path] += cycles;
  }
  return sums;
}

std::map<std::string, CauseCycles> KernelProfile::lines() const {
  std::map<std::string, CauseCycles> sums;
  for (const auto& [pc, cycles] : instructions) sums[code->at(pc).source()] += cycles;
  return sums;
}

void Profile::add(const ObservedLaunch& launch, bool continues) {
  const bool is_new = !continues || launches.empty();
  const Recording& recording = launch.recording;
  Usage used{.launches = is_new ? 1U : 0U,
             .cycles = launch.cycles,
             .busy_shire_cycles = std::reduce(recording.busy_cycles.begin(), recording.busy_cycles.end()),
             .causes = {},
             .counters = launch.counters};
  for (const auto& [hart, cycles] : recording.harts) {
    if (!choice.profiles(hart)) continue;
    harts[hart] += cycles;
    used.causes += cycles;
  }
  usage += used;
  if (is_new) launches.push_back({{}, launch.code->kernel(), {}});
  launches.back().name = launch.name;
  LaunchProfile& own = launches.back();
  // Of a launch in stretches, those that were not repeated count with their share of the path.
  for (const auto& [limiter, cycles] : recording.ideal_cycles)
    own.simulated_gains.try_emplace(limiter, own.path.of(limiter));
  for (auto& [limiter, gain] : own.simulated_gains) {
    const auto ideal = recording.ideal_cycles.find(limiter);
    gain += ideal != recording.ideal_cycles.end()
                ? static_cast<double>(launch.cycles - std::min(launch.cycles, ideal->second))
                : recording.path.of(limiter);
  }
  own.usage += used;
  for (const auto& [key, cycles] : recording.path.cycles) own.path.cycles[key] += cycles;
  own.path.idle_cycles += recording.path.idle_cycles;

  KernelProfile& kernel = kernels[launch.code->kernel()];
  kernel.code = launch.code;
  kernel.usage += used;
  if (launch.cycles > kernel.longest_cycles) {
    constexpr size_t kMostIntervals = 96;
    const size_t count = std::min(recording.loads.size(), kMostIntervals);
    const auto middle = std::span(recording.loads).subspan((recording.loads.size() - count) / 2, count);
    kernel.longest_cycles = launch.cycles;
    kernel.loads_from = (recording.loads.size() - count) / 2 * kLoadInterval;
    kernel.loads.assign(middle.begin(), middle.end());
  }
  for (const auto& [pc, cycles] : recording.instructions) kernel.instructions[pc] += cycles;

  add_each(busy_cycles, recording.busy_cycles);
  add_each(traffic.banks, recording.traffic.banks);
  add_each(traffic.links, recording.traffic.links);
  add_each(traffic.dram_reads, recording.traffic.dram_reads);
  add_each(traffic.dram_writes, recording.traffic.dram_writes);
}

}  // namespace etsim::sim
