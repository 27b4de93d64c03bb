#include "soc/minion/instruction_cache.hpp"

#include <algorithm>
#include <span>

namespace etsim::soc {

InstructionCache::InstructionCache(ShireContext& shire, unsigned neighbourhood)
    : shire_(shire),
      neighbourhood_(neighbourhood),
      fetch_cycles_(shire.config.icache.fetch_cycles),
      tags_(uint64_t{shire.config.icache.kib} << 10, 6, shire.arena) {}

void InstructionCache::invalidate() {
  for (L0& l0 : l0_) l0.entries = {};
  tags_.clear();
}

void InstructionCache::reset() {
  l0_ = {};
  tags_.clear();
  fetches_ = misses_ = busy_until_ = 0;
  awaits_prefetch_ = false;
  always_hits_ = shire_.config.memory.model == kFlatMemory || shire_.ideal == Ideal::instruction_caches;
}

InstructionCache::Answer InstructionCache::search(L0& l0, uint64_t address, Cycle request, Cycle now) {
  const auto line = static_cast<uint32_t>(address / kLineBytes);
  const Cycle answered = request + fetch_cycles_;
  const auto entries = std::span(l0.entries).first(shire_.config.icache.l0_lines);
  if (const auto found = std::ranges::find(entries, line, &L0::Entry::line); found != entries.end()) {
    l0.hints[line % l0.hints.size()] = found - entries.begin();
    found->used = std::max(found->used, request);
    return {found->filled <= request, std::max(answered, found->filled)};
  }
  // A fetch that runs off the end of memory only matters if it is executed.
  if (!shire_.memory.in_dram(address)) return {true, answered};

  if (l0.busy_until > request || busy_until_ == kNever) {
    return {false, std::max({answered, l0.busy_until, busy_until_ == kNever ? kNever : 0})};
  }
  const Cycle start = std::max(request + kLookupCycles, busy_until_);
  const unsigned entry = tags_.find(address);
  if (entry == TagArray::kAbsent) {
    ++misses_;
    shire_.count(Counter::icache_misses);
    busy_until_ = kNever;
    shire_.send(shire_.new_packet(Request::read, Client::instruction_cache, line_of(address)),
                neighbourhood_ * kMinionsPerNeighbourhood, std::max(start, now + kRequestLead));
    return {false, kNever};
  }
  shire_.count(Counter::l0_misses);
  tags_.touch(entry);
  busy_until_ = l0.busy_until = start + shire_.config.icache.hit_cycles;
  *std::ranges::min_element(entries, {}, &L0::Entry::used) = {line, busy_until_, busy_until_};
  return {false, std::max(answered, busy_until_)};
}

void InstructionCache::prefetch(uint64_t address, unsigned lines, Cycle now) {
  to_prefetch_ = {address, address + uint64_t{lines} * kLineBytes};
  if (!awaits_prefetch_ && !always_hits_) prefetch_next(now);
}

void InstructionCache::prefetched(uint64_t address, Cycle time) {
  if (tags_.find(address) == TagArray::kAbsent) tags_.allocate(address);
  awaits_prefetch_ = false;
  prefetch_next(time);
}

void InstructionCache::prefetch_next(Cycle time) {
  for (uint64_t& line = to_prefetch_.begin; line < to_prefetch_.end && !awaits_prefetch_;
       line += kLineBytes) {
    time += kLookupCycles;
    awaits_prefetch_ = shire_.memory.in_dram(line) && tags_.find(line) == TagArray::kAbsent;
    if (awaits_prefetch_) {
      shire_.send(shire_.new_packet(Request::prefetch, Client::instruction_cache, line),
                  neighbourhood_ * kMinionsPerNeighbourhood, time);
    }
  }
}

Cycle InstructionCache::fill(uint64_t address, Cycle time) {
  if (tags_.find(address) == TagArray::kAbsent) tags_.allocate(address);
  busy_until_ = time;
  return time;
}

}  // namespace etsim::soc
