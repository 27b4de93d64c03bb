#include "sim/profile/critical_path.hpp"

#include <algorithm>
#include <bitset>
#include <numeric>
#include <optional>

namespace etsim::sim {
namespace {

using soc::Cause;
using Sample = HartSamples::Sample;

// From these loads on, requests queue. The others are cycles: an idle DRAM answers in about 60, and a
// crossing of the mesh takes about 40.
constexpr unsigned kFullPercent = 85;
constexpr unsigned kBusyPercent = 65;
constexpr unsigned kQueuedReadCycles = 200;
constexpr unsigned kQueuedCrossingCycles = 25;
// More than it takes to find that there is no work.
constexpr uint64_t kInstructionsOfWork = 64;

Limiter limiter_of_cause(Cause cause) {
  switch (cause) {
    case Cause::issued:
    case Cause::sibling:
    case Cause::dependency:
    case Cause::busy_unit: return Limiter::issue;
    case Cause::fetch: return Limiter::fetch;
    case Cause::barrier: return Limiter::barrier;
    case Cause::tensor: return Limiter::tensor;
    case Cause::atomic: return Limiter::atomic;
    default: return Limiter::latency;
  }
}

// A full DRAM fills the banks' queues, and a full bank the mesh's, so the furthest is to blame.
std::optional<Limiter> congestion(const Load& load, Cause cause) {
  const Limiter own = limiter_of_cause(cause);
  if (own == Limiter::atomic) return std::nullopt;
  if (std::reduce(load.channels.begin(), load.channels.end(), 0U) >= kFullPercent * kDramChannels)
    return Limiter::dram;
  // A tensor store, or a product whose B is streamed, waits for memory too.
  if (own == Limiter::tensor && load.mesh_wait_cycles >= kQueuedCrossingCycles) return Limiter::mesh;
  if (own == Limiter::tensor && std::ranges::max(load.banks) >= kFullPercent) return Limiter::bank;
  if (own != Limiter::latency) return std::nullopt;
  const bool dram_queues =
      std::ranges::max(load.channels) >= kBusyPercent || load.dram_read_cycles >= kQueuedReadCycles;
  if (dram_queues && cause != Cause::miss_l2) return Limiter::dram;
  const unsigned bank = std::ranges::max(load.banks);
  const unsigned link = std::ranges::max(load.links);
  if (bank >= kBusyPercent && bank >= link) return Limiter::bank;
  if (link >= kBusyPercent || load.mesh_wait_cycles >= kQueuedCrossingCycles) return Limiter::mesh;
  return std::nullopt;
}

class PathFinder {
 public:
  explicit PathFinder(std::span<const SampledHart> harts)
      : harts_(harts), signals_(HartSamples::kMostSlots + 1) {
    for (const SampledHart& hart : harts) {
      for (const HartSamples::Signal& signal : hart.samples.signals())
        signals_[std::min<size_t>(signal.slot, HartSamples::kMostSlots)].emplace_back(&hart, &signal);
      started_.set(unit_of(hart));
      const bool meets = std::ranges::count(hart.samples.samples(), Cause::barrier, &Sample::cause) != 0;
      if (meets || hart.issued >= kInstructionsOfWork) taking_part_.set(unit_of(hart));
    }
  }

  // The hart that this one is waiting for in the slot, or else itself.
  const SampledHart& awaited(const SampledHart& hart, size_t slot) const {
    constexpr unsigned kLongestChain = 8;
    const SampledHart* current = &hart;
    for (unsigned step = 0; step < kLongestChain && waits(*current, slot); ++step) {
      const SampledHart* next = releaser(*current, slot);
      if (next == nullptr) break;
      current = next;
    }
    return waits(*current, slot) ? hart : *current;
  }

  double working(size_t slot) const {
    Units units;
    for (const SampledHart& hart : harts_) {
      if (slot < hart.samples.samples().size() && !waits(hart, slot)) units.set(unit_of(hart));
    }
    return static_cast<double>(units.count());
  }
  double started() const { return static_cast<double>(started_.count()); }
  double taking_part() const { return static_cast<double>(taking_part_.count()); }

 private:
  using Units = std::bitset<soc::kHartIds>;

  // A minion's second hart is often only its helper.
  unsigned unit_of(const SampledHart& hart) const {
    return harts_.size() > soc::kHartsPerMinion ? hart.id / soc::kHartsPerMinion : hart.id;
  }

  static bool waits(const SampledHart& hart, size_t slot) {
    const Sample& sample = hart.samples.samples()[slot];
    return sample.cause == Cause::barrier || sample.polled != 0;
  }

  // A credit's is the first to send one from now on; a poll's is the last to write before it ends.
  const SampledHart* releaser(const SampledHart& hart, size_t slot) const {
    const std::vector<Sample>& samples = hart.samples.samples();
    const uint32_t polled = samples[slot].cause == Cause::barrier ? 0 : samples[slot].polled;
    size_t end = slot;
    while (end < samples.size() && waits(hart, end)) ++end;
    for (size_t step = 0; step <= end - slot; ++step) {
      const SampledHart* found = nullptr;
      for (const auto& [sender, signal] : signals_[polled != 0 ? end - step : slot + step]) {
        const bool concerns = polled != 0 ? signal->line == polled
                                          : isa::bit(signal->shires, hart.id / soc::kHartsPerShire) &&
                                                isa::bit(signal->harts, hart.id % soc::kHartsPerShire);
        if (!concerns || sender == &hart || slot >= sender->samples.samples().size()) continue;
        if (!waits(*sender, slot)) return sender;
        found = sender;
      }
      if (found != nullptr) return found;
    }
    return nullptr;
  }

  std::span<const SampledHart> harts_;
  std::vector<std::vector<std::pair<const SampledHart*, const HartSamples::Signal*>>> signals_;  // by slot
  Units started_;
  Units taking_part_;
};

}  // namespace

double CriticalPath::of(Limiter limiter) const {
  double sum = 0;
  for (const auto& [key, part] : cycles) sum += key.first == limiter ? part : 0;
  return sum;
}

Limiter CriticalPath::limiter() const {
  Limiter worst = Limiter::issue;
  for (const auto& [key, part] : cycles) {
    if (key.first != worst && of(key.first) > of(worst)) worst = key.first;
  }
  return worst;
}

CriticalPath find_critical_path(std::span<SampledHart> harts, std::span<const Load> loads, uint64_t code) {
  CriticalPath path;
  if (harts.empty()) return path;
  const SampledHart* critical = &*std::ranges::max_element(harts, {}, &SampledHart::running_cycles);
  const unsigned level = critical->samples.level();
  for (SampledHart& hart : harts) hart.samples.coarsen_to(level);
  const PathFinder finder(harts);
  const size_t slots = critical->samples.samples().size();
  const double slot_cycles =
      static_cast<double>(critical->running_cycles) / static_cast<double>(std::max<size_t>(slots, 1));
  for (size_t slot = slots; slot-- > 0;) {
    critical = &finder.awaited(*critical, slot);
    const Sample& sample = critical->samples.samples()[slot];
    const Load& load =
        loads[std::min<size_t>(HartSamples::instant(level, slot) / kLoadInterval, loads.size() - 1)];
    const double working = finder.working(slot);
    const bool is_waiting = sample.cause == Cause::barrier || sample.polled != 0;
    Limiter limiter = limiter_of_cause(sample.cause);
    if (const std::optional<Limiter> congested = congestion(load, sample.cause)) {
      limiter = *congested;
    } else if (!is_waiting && limiter != Limiter::atomic && 2 * working <= finder.taking_part()) {
      limiter = Limiter::imbalance;
    }
    path.cycles[{limiter, code + sample.pc}] += slot_cycles;
    if (!is_waiting) path.idle_cycles += slot_cycles * (1 - working / finder.started());
  }
  return path;
}

}  // namespace etsim::sim
