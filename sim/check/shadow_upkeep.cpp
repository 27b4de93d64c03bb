// What keeps the shadow memory from growing with the length of a launch.
#include <algorithm>
#include <iterator>

#include "sim/check/shadow_memory.hpp"

namespace etsim::sim::check {
namespace {

// A tensor access is dated by its command, so links still arrive for the recent past.
constexpr uint32_t kUnsettledCycles = 1 << 16;
constexpr size_t kEntriesWorthTidying = 1 << 18;

// Keeps, in order, the entries that are marked or that `for_each_index` visits, and renumbers those indices.
// Returns the others.
template <class Entry>
std::vector<Entry> compact(std::vector<Entry>& entries, std::vector<bool> marked,
                           const auto& for_each_index) {
  marked.resize(entries.size());
  for_each_index([&](auto& index) { marked[index] = true; });
  std::vector<uint32_t> numbers(entries.size());
  std::vector<Entry> dropped;
  size_t kept = 0;
  for (size_t i = 0; i < entries.size(); ++i) {
    numbers[i] = kept;
    (marked[i] ? entries[kept++] : dropped.emplace_back()) = entries[i];
  }
  entries.resize(kept);
  for_each_index([&](auto& index) { index = numbers[index]; });
  return dropped;
}

template <class Entry>
std::vector<Entry> extract_if(std::vector<Entry>& entries, const auto& test) {
  std::vector<Entry> extracted;
  std::ranges::copy_if(entries, std::back_inserter(extracted), test);
  std::erase_if(entries, test);
  return extracted;
}

}  // namespace

size_t ShadowMemory::entries() const {
  return ordering_.links().size() + writes_.size() + suspects_.sendings.size() +
         suspects_.stale_reads.size() + suspects_.collisions.size() + suspects_.seams.size() +
         suspects_.early_uses.size();
}

void ShadowMemory::tidy(uint32_t cycle, HazardList& hazards) {
  // Tidying visits every byte's tag, so it waits until there is as much to gain.
  const size_t tags = soc::kLineBytes * (2 * records_.size() + copies_.size());
  if (cycle < kUnsettledCycles || entries() < 2 * entries_when_tidied_ + tags / 8 + kEntriesWorthTidying)
    return;
  ordering_.sort();
  judge_settled(cycle - kUnsettledCycles, hazards);
  forget_unused_sendings();
  forget_unused_writes();
  ordering_.prune(cycle - kUnsettledCycles, moments_in_question());
  entries_when_tidied_ = entries();
}

void ShadowMemory::judge_settled(uint32_t horizon, HazardList& hazards) {
  std::vector<bool> is_recent;
  is_recent.reserve(suspects_.stale_reads.size());
  for (const StaleRead& suspect : suspects_.stale_reads) is_recent.push_back(suspect.read.cycle >= horizon);
  Suspects settled;
  settled.stale_reads = compact(suspects_.stale_reads, std::move(is_recent), [&](const auto& visit) {
    for (auto& [line, record] : records_) {
      for (auto& [hart, open] : record.open_reads) visit(open.suspect);
    }
  });
  settled.collisions = extract_if(suspects_.collisions,
                                  [&](const Collision& suspect) { return suspect.second.cycle < horizon; });
  settled.seams =
      extract_if(suspects_.seams, [&](const Seam& suspect) { return suspect.second.cycle < horizon; });
  excuse_repeated(settled.seams);
  settled.early_uses =
      extract_if(suspects_.early_uses, [&](const EarlyUse& suspect) { return suspect.read.cycle < horizon; });
  settled.sendings = suspects_.sendings;
  settled.judge(ordering_, hazards);
}

void ShadowMemory::forget_unused_sendings() {
  compact(suspects_.sendings, {}, [&](const auto& visit) {
    for (auto& [line, record] : records_) {
      if (record.sending) visit(*record.sending);
    }
    for (Hart& hart : harts_) std::ranges::for_each(hart.sendings, visit);
    for (EarlyUse& suspect : suspects_.early_uses) visit(suspect.sending);
  });
}

void ShadowMemory::forget_unused_writes() {
  const std::vector<bool> the_contents_before{true};
  compact(writes_, the_contents_before, [&](const auto& visit) {
    const auto visit_shadow = [&](Shadow& shadow) {
      std::ranges::for_each(shadow.tags, visit);
      visit(shadow.dirtied_by);
    };
    for (auto& [line, record] : records_) {
      std::ranges::for_each(record.latest, visit);
      visit_shadow(record.home);
      for (auto& [hart, open] : record.open_reads) visit(open.missed);
    }
    for (auto& [storage, shadow] : copies_) visit_shadow(shadow);
    for (auto& [place, shadow] : coalescing_) visit_shadow(shadow);
  });
}

std::vector<Moment> ShadowMemory::moments_in_question() const {
  std::vector<Moment> moments;
  moments.reserve(writes_.size());
  for (const Write& write : writes_) moments.push_back(write.moment());
  for (const Sending& sending : suspects_.sendings) {
    moments.insert(moments.end(), {sending.command.moment(), {sending.command.site.hart, sending.waited_at}});
  }
  for (const StaleRead& suspect : suspects_.stale_reads) moments.push_back(suspect.write.moment());
  for (const Collision& suspect : suspects_.collisions) moments.push_back(suspect.first.moment());
  for (const Seam& suspect : suspects_.seams) moments.push_back(suspect.first.moment());
  for (const auto& [line, record] : records_) moments.push_back(record.last_store.moment());
  return moments;
}

}  // namespace etsim::sim::check
