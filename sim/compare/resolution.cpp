#include "sim/compare/resolution.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "soc/memory_map.hpp"

namespace etsim::sim {
namespace {

constexpr size_t kFewestPlacements = 4;
constexpr size_t kMostPlacements = 16;

// What placement does to a kernel that was edited: at most, and what a few placements may fail to show.
constexpr double kLargestEffect = 0.25;
constexpr double kLargestEffectOnSameWork = 0.5;  // a short loop that comes to lie across two fetches
constexpr double kUnseenEffect = 0.01;
constexpr double kCyclesOfTwoFetches = 250;  // from the L3; each launch starts with cold instruction caches

// In percent of a total. They keep a real 3 % outside the spread, however restless a kernel is.
constexpr double kWidestSpreadOfMean = 2;
constexpr double kWidestSpreadOfOneRun = 2.5;
constexpr double kNarrowestSpreadOfFiles = 1;

double percent_of(const Result& base, double cycles) {
  return 100 * cycles / static_cast<double>(std::max<int64_t>(base.total.cycles, 1));
}

// In percent.
struct Effect {
  double largest = 0;
  double unseen = 0;
};

Effect effect_of_placement(const Result& base, const Result& head) {
  std::map<std::string, std::pair<Cost, Cost>> kernels;
  for (const auto& launch : base.launches) kernels[launch.kernel].first += launch.cost;
  for (const auto& launch : head.launches) kernels[launch.kernel].second += launch.cost;
  Effect effect;
  for (const auto& [kernel, costs] : kernels) {
    const auto& [before, after] = costs;
    const auto cycles = static_cast<double>(std::max(before.kernel_cycles, after.kernel_cycles));
    const auto moved = static_cast<double>(std::abs(after.kernel_cycles - before.kernel_cycles));
    const double fetches =
        kCyclesOfTwoFetches * static_cast<double>(std::max(before.launches, after.launches));
    const bool same_work = 4 * std::abs(after.instructions - before.instructions) < before.instructions;
    const double largest = (same_work ? kLargestEffectOnSameWork : kLargestEffect) * cycles + fetches;
    const double unseen = std::max(kUnseenEffect * cycles, fetches);
    const bool is_unedited = base.loaded_hashes.contains(kernel) && head.loaded_hashes.contains(kernel) &&
                             base.loaded_hashes.at(kernel) == head.loaded_hashes.at(kernel);
    effect.largest += is_unedited ? std::min(moved, largest) : largest;
    effect.unseen += is_unedited ? std::min(moved, unseen) : unseen;
  }
  return {percent_of(base, effect.largest), percent_of(base, effect.unseen)};
}

// At each placement that both sides have.
std::vector<double> changes(const Result& base, const Result& head) {
  const auto of_host = static_cast<double>(change_in_host_cycles(base, head));
  std::vector<double> all{
      percent_of(base, of_host + static_cast<double>(head.total.cycles - base.total.cycles))};
  if (!base.placed_cycles || !head.placed_cycles) return all;
  for (size_t i = 0; i < std::min(base.placed_cycles->size(), head.placed_cycles->size()); ++i) {
    all.push_back(
        percent_of(base, of_host + static_cast<double>((*head.placed_cycles)[i] - (*base.placed_cycles)[i])));
  }
  return all;
}

}  // namespace

ResolvedChange resolve_change(const Result& base, const Result& head) {
  const std::vector<double> all = changes(base, head);
  const Effect effect = effect_of_placement(base, head);
  if (all.size() < kFewestPlacements) {
    const double narrowest = base.placed_cycles && head.placed_cycles ? 0 : kNarrowestSpreadOfFiles;
    return {all.front(), std::clamp(effect.largest, narrowest, kWidestSpreadOfOneRun)};
  }
  const auto [least, most] = std::ranges::minmax(all);
  return {std::reduce(all.begin(), all.end()) / static_cast<double>(all.size()),
          std::min(std::max(most - least, effect.unseen), kWidestSpreadOfMean), all.size()};
}

size_t placements_wanted(const Result& base, const Result& head) {
  constexpr double kStandardErrors = 2.5;
  const std::vector<double> all = changes(base, head);
  if (base.placement_failure || head.placement_failure) return all.size();
  if (all.size() < kFewestPlacements) {
    const Effect effect = effect_of_placement(base, head);
    const bool is_plain = effect.largest == 0 || std::abs(all.front()) > effect.largest;
    return is_plain ? 1 : kFewestPlacements;
  }
  const ResolvedChange resolved = resolve_change(base, head);
  const auto count = static_cast<double>(all.size());
  double squares = 0;
  for (const double change : all) squares += (change - resolved.change) * (change - resolved.change);
  const double standard_error = std::sqrt(squares / (count - 1) / count);
  const bool is_close =
      std::abs(std::abs(resolved.change) - resolved.spread) < kStandardErrors * standard_error;
  return is_close ? std::min(2 * all.size(), kMostPlacements) : all.size();
}

Occurrences::Occurrences(const Result& result, std::span<const Result> contenders, size_t number)
    : other_cycles_(result.total.cycles) {
  if (result.mode != "sampled" || result.origin.contains("only")) return;
  std::map<uint64_t, std::vector<size_t>> kinds;
  for (size_t index = 0; index < result.launches.size(); ++index) {
    const Result::Launch& launch = result.launches[index];
    const bool is_edited = std::ranges::any_of(contenders, [&](const Result& other) {
      return !other.loaded_hashes.contains(launch.kernel) ||
             other.loaded_hashes.at(launch.kernel) != result.loaded_hashes.at(launch.kernel);
    });
    if (!is_edited) continue;
    if (launch.nodes.empty()) return;  // a bare kernel may need what others have left in the scratchpads
    kinds[launch.kind].push_back(index);
    other_cycles_ -= launch.cost.kernel_cycles;
  }
  for (const auto& [kind, members] : kinds) counts_[members[number % members.size()]] = std::ssize(members);
}

std::optional<std::string> Occurrences::pattern() const {
  if (counts_.empty()) return std::nullopt;
  std::vector<size_t> indices;
  indices.reserve(counts_.size());
  for (const auto& [index, count] : counts_) indices.push_back(index);
  return fmt::format("*#@({})", fmt::join(indices, "|"));
}

int64_t Occurrences::total_with(const Result& placed) const {
  if (counts_.empty()) return placed.total.cycles;
  int64_t total = other_cycles_;
  for (size_t i = 0; const auto& [index, count] : counts_)
    total += count * placed.launches.at(i++).cost.kernel_cycles;
  return total;
}

std::vector<std::string> placement_settings(const soc::Config& config, size_t number) {
  // Any first few multiples lie evenly in a line and in a fetch of 32 bytes, and among the L3's homes and
  // DRAM's rows.
  constexpr size_t kCodeStep = 26;
  constexpr size_t kHeapStep = 1597;
  constexpr size_t kHeapLines = 1 << 16;
  return {fmt::format("placement.code_bytes={}",
                      (config.placement.code_bytes + number * kCodeStep) % soc::kLineBytes),
          fmt::format("placement.heap_lines={}",
                      (config.placement.heap_lines + number * kHeapStep) % kHeapLines)};
}

}  // namespace etsim::sim
