#include "sim/check/hazard.hpp"

#include <array>
#include <utility>

namespace etsim::sim::check {

std::string_view name_of(Kind kind) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"stack-overflow", "out-of-bounds", "dropped-command", "misaligned-tensor", "masked-store",
       "clobbered-register", "lost-write", "missing-wait", "stale-read", "uninitialised-read",
       "starved-shire", "leftover-credit", "identical-writes", "early-read", "in-place-race",
       "misaligned-tensor", "clobbered-register"});
  return kNames.at(static_cast<size_t>(kind));
}

void HazardList::add(Hazard hazard) {
  if (hazard.cycle == Hazard::kUndated) hazard.cycle = now;
  const Key key{hazard.kind, hazard.site.pc, hazard.other ? hazard.other->pc : 0};
  Entry& entry = entries_.try_emplace(key, Entry{hazard, {}}).first->second;
  entry.harts.set(hazard.site.hart);
  if (hazard.site.hart < entry.hazard.site.hart) entry.hazard = std::move(hazard);
}

void HazardList::add(const HazardList& other) {
  for (const auto& [key, entry] : other.entries_) {
    add(entry.hazard);
    entries_.at(key).harts |= entry.harts;
  }
}

bool HazardList::merge(Kind kind, soc::Site site, uint64_t other_pc) {
  const auto found = entries_.find({kind, site.pc, other_pc});
  if (found == entries_.end() || site.hart < found->second.hazard.site.hart) return false;
  found->second.harts.set(site.hart);
  return true;
}

bool HazardList::contains(Kind kind, uint64_t pc, uint64_t other_pc) const {
  return entries_.contains({kind, pc, other_pc});
}

}  // namespace etsim::sim::check
