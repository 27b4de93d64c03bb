#include "sim/profile/advice.hpp"

#include <fmt/format.h>

#include "sim/profile/memory_use.hpp"

namespace etsim::sim {
namespace {

using runtime::LaunchRecord;

constexpr double kNearTheLimit = 0.85;
constexpr double kLeastShare = 0.1;  // of a launch's critical path

struct Remedy {
  soc::Ideal ideal;  // nothing if it cannot be simulated
  std::string_view cure;
};

// By Limiter.
constexpr std::array<Remedy, kLimiterNames.size()> kRemedies{{
    {soc::Ideal::nothing,
     "Execute fewer instructions: use all lanes, both harts and the tensor unit, and hoist what repeats"},
    {soc::Ideal::instruction_caches,
     "Prefetch the code, keep the hot loop under 1 KB, and unroll short loops"},
    {soc::Ideal::memory,
     "Ask for lines before they are needed, with prefetch_va or tensor loads, and keep what is reused in the "
     "scratchpad"},
    {soc::Ideal::banks,
     "Spread the harts' addresses over the banks: pad strides to an odd number of lines, or load "
     "cooperatively"},
    {soc::Ideal::mesh, "Bring shared data into each shire once, and keep fewer requests in flight"},
    {soc::Ideal::dram,
     "Read each line once, and keep all 16 channels busy with long runs that start at different lines"},
    {soc::Ideal::atomics,
     "Give each hart whole lines and plain stores, and sum within a shire before one atomic"},
    {soc::Ideal::nothing, "Meet less often, and signal only the harts that need the result"},
    {soc::Ideal::nothing,
     "Multiply whole 16 x 16 tiles, in fp16 or int8, and load the next while one is multiplied"},
    {soc::Ideal::nothing, "Cut the work into smaller pieces, so that every minion has an equal share"},
    {soc::Ideal::nothing, "Fuse neighbours into one kernel, or run a list of kernels in one launch"},
}};

const Remedy& remedy_for(Limiter limiter) { return kRemedies[static_cast<size_t>(limiter)]; }

double dram_cycles(const soc::Counters& counters, const soc::Config& config) {
  const double lines = static_cast<double>(counters[soc::Counter::dram_reads]) +
                       config.dram.cost_of_write() * static_cast<double>(counters[soc::Counter::dram_writes]);
  return lines / config.peak_dram_lines_per_cycle();
}

// The fewest cycles that DRAM or the multiply-add units allow for the same work.
double least_cycles(const soc::Counters& counters, const soc::Config& config) {
  const Roofline roofline(counters, 0, config);
  return std::max(dram_cycles(counters, config), roofline.operations / roofline.peak_operations_per_cycle);
}

template <class Key>
std::vector<std::pair<Key, double>> largest_of(const std::map<Key, double>& sizes, size_t most) {
  std::vector<std::pair<Key, double>> ranked(sizes.begin(), sizes.end());
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<Key, double>::second);
  ranked.resize(std::min(most, ranked.size()));
  return ranked;
}

std::map<Limiter, double> shares_of(const CriticalPath& path) {
  std::map<Limiter, double> shares;
  for (const auto& [key, cycles] : path.cycles) shares[key.first] += cycles;
  return shares;
}

std::map<Limiter, double> gains_of(const LaunchProfile& launch, const soc::Config& config) {
  const auto cycles = static_cast<double>(launch.usage.cycles);
  std::map<Limiter, double> gains = shares_of(launch.path);
  gains[Limiter::imbalance] = std::max(gains[Limiter::imbalance], launch.path.idle_cycles);
  std::erase_if(gains, [&](const auto& gain) { return gain.second < kLeastShare * cycles; });
  for (const auto& [limiter, gain] : launch.simulated_gains) gains[limiter] = gain;
  // Fewer instructions lower the arithmetic's roof, and only fewer bytes DRAM's.
  for (auto& [limiter, gain] : gains) {
    const double floor = limiter == Limiter::issue ? dram_cycles(launch.usage.counters, config)
                                                   : least_cycles(launch.usage.counters, config);
    if (limiter != Limiter::dram) gain = std::min(gain, std::max(cycles - floor, 0.0));
  }
  return gains;
}

std::vector<std::string> lines_responsible(const Guidance& guidance, const Guidance::Advice& advice,
                                           const Profile& profile) {
  constexpr size_t kMostLines = 3;
  std::map<std::string, double> lines;
  double all = 0;
  for (const Guidance::Launch& launch : guidance.launches) {
    if (launch.profile == nullptr || launch.kernel != advice.kernel) continue;
    const runtime::CodeMap& code = *profile.kernels.at(launch.profile->kernel).code;
    for (const auto& [key, cycles] : launch.profile->path.cycles) {
      if (key.first != advice.limiter && advice.limiter != Limiter::imbalance) continue;
      const runtime::CodePlace& place = code.at(key.second);
      const std::string caller = place.caller_elsewhere();
      lines[place.line == 0 ? fmt::format("{:#x}", key.second)
                            : place.source() + (caller.empty() ? "" : " from " + caller)] += cycles;
      all += cycles;
    }
  }
  std::vector<std::string> places;
  for (const auto& [line, cycles] : largest_of(lines, kMostLines)) {
    if (cycles >= kLeastShare * all || places.empty())
      places.push_back(fmt::format("{} ({:.0f}%)", line, 100 * cycles / all));
  }
  return places;
}

// A launch that is fused away saves its cost, and at most all of its own cycles. One has to stay.
Guidance::Advice advice_on_launches(const Guidance& guidance, std::span<const LaunchRecord> records) {
  constexpr size_t kMostPairs = 3;
  Guidance::Advice advice{"", Limiter::launch};
  std::map<std::string, double> pairs;
  for (size_t i = 0; i < records.size(); ++i) {
    const auto gain = guidance.launches[i].gains.find(Limiter::launch);
    if (gain == guidance.launches[i].gains.end()) continue;
    ++advice.launches;
    advice.cycles += static_cast<double>(records[i].device.cycles + records[i].device.launch_cycles);
    advice.gain += gain->second;
    if (i > 0 && guidance.launches[i].limiter == Limiter::launch &&
        guidance.launches[i - 1].limiter == Limiter::launch)
      ++pairs[records[i - 1].kernel + " + " + records[i].kernel];
  }
  for (const auto& [pair, count] : largest_of(pairs, kMostPairs))
    advice.places.push_back(fmt::format("{} ({} x)", pair, count));
  return advice;
}

}  // namespace

std::map<Limiter, uint64_t> try_ideals(const CriticalPath& path, const runtime::LaunchReport& report,
                                       const soc::Config& config, const runtime::Repeat& repeat) {
  constexpr uint64_t kCheapInstructions = 2'000'000;
  const auto cycles = static_cast<double>(report.cycles);
  if (report.read_a_counter || least_cycles(report.counters, config) >= kNearTheLimit * cycles) return {};
  std::map<Limiter, double> shares = shares_of(path);
  std::erase_if(shares, [&](const auto& share) {
    return remedy_for(share.first).ideal == soc::Ideal::nothing || share.second < kLeastShare * cycles;
  });
  std::map<Limiter, uint64_t> ideal_cycles;
  for (const auto& [limiter, share] : largest_of(shares, report.instructions < kCheapInstructions ? 3 : 1)) {
    if (const std::optional<uint64_t> ideal = repeat(remedy_for(limiter).ideal))
      ideal_cycles[limiter] = *ideal;
  }
  return ideal_cycles;
}

Guidance::Guidance(const Profile& profile, std::span<const LaunchRecord> records, bool counts_launch_cost) {
  std::map<uint32_t, const LaunchProfile*> by_kind;
  auto next = profile.launches.begin();
  std::map<std::pair<std::string, Limiter>, Advice> by_kernel;
  std::map<std::string, Advice> limited;
  for (const LaunchRecord& record : records) {
    const auto cycles = static_cast<double>(record.device.cycles);
    const double cost = counts_launch_cost ? static_cast<double>(record.device.launch_cycles) : 0;
    total_cycles += cycles + cost;
    Launch& launch = launches.emplace_back();
    launch.kernel = record.kernel;
    launch.profile = record.timed && next != profile.launches.end() ? &*next++ : by_kind[record.kind];
    if (by_kind[record.kind] == nullptr) by_kind[record.kind] = launch.profile;
    // A launch is shortened only if it streams at DRAM's rate.
    launch.limiter = launch.profile != nullptr ? launch.profile->path.limiter() : Limiter::dram;
    launch.is_at_limit =
        least_cycles(record.device.counters, profile.config) >= kNearTheLimit * cycles && cycles > 0;
    if (launch.profile != nullptr) {
      launch.scale = fraction(cycles, static_cast<double>(launch.profile->usage.cycles));
      if (!launch.is_at_limit) launch.gains = gains_of(*launch.profile, profile.config);
    }
    for (auto& [limiter, gain] : launch.gains) {
      gain *= launch.scale;
      Advice& sum =
          by_kernel.try_emplace({record.kernel, limiter}, Advice{record.kernel, limiter, 0, 0, 0, true})
              .first->second;
      ++sum.launches;
      sum.cycles += cycles;
      sum.gain += gain;
      sum.is_simulated &= launch.profile->simulated_gains.contains(limiter);
    }
    if (launch.is_at_limit) {
      Advice& sum = limited.try_emplace(record.kernel, Advice{record.kernel, launch.limiter}).first->second;
      ++sum.launches;
      sum.cycles += cycles;
    }
    if (cost > cycles) launch.limiter = Limiter::launch;
    const double saved = (launches.size() > 1 ? cost : 0) + (cost > cycles ? cycles : 0);
    if (cost > 0 && records.size() > 1) launch.gains[Limiter::launch] = saved;
  }
  constexpr size_t kMostAdvice = 8;
  constexpr double kLeastGain = 0.002;
  for (auto& [key, sum] : by_kernel) advice.push_back(std::move(sum));
  advice.push_back(advice_on_launches(*this, records));
  std::erase_if(advice, [&](const Advice& each) { return each.gain <= kLeastGain * total_cycles; });
  std::ranges::stable_sort(advice, std::greater(), &Advice::gain);
  advice.erase(advice.begin() + static_cast<ptrdiff_t>(std::min(advice.size(), kMostAdvice)), advice.end());
  for (Advice& each : advice) {
    each.cure = remedy_for(each.limiter).cure;
    if (!each.kernel.empty()) each.places = lines_responsible(*this, each, profile);
  }
  for (auto& [kernel, sum] : limited) at_limit.push_back(std::move(sum));
}

std::map<uint64_t, double> Guidance::critical_cycles(const std::string& kernel) const {
  std::map<const LaunchProfile*, double> weights;
  for (const Launch& launch : launches) {
    if (launch.profile != nullptr && launch.profile->kernel == kernel)
      weights[launch.profile] += launch.scale;
  }
  std::map<uint64_t, double> sums;
  for (const auto& [profile, weight] : weights) {
    for (const auto& [key, cycles] : profile->path.cycles) sums[key.second] += weight * cycles;
  }
  return sums;
}

}  // namespace etsim::sim
