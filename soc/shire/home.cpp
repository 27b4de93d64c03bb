#include "soc/shire/home.hpp"

#include "soc/shire/serve.hpp"

namespace etsim::soc {
namespace {

using Work = BankTiming::Work;

constexpr unsigned kFirstSetBit = 11;

}  // namespace

Home::Home(ShirePorts& ports, BankTiming& timing)
    : ports_(ports),
      shire_(ports.shire),
      config_(shire_.config.l3),
      timing_(timing),
      tags_(uint64_t{config_.kib} << 10, kFirstSetBit, shire_.arena) {}

void Home::reset() {
  waiting_ = {};
  blocked_ = {};
  misses_.clear();
}

void Home::note_use(uint64_t line, bool written) {
  unsigned entry = tags_.find(line);
  if (entry == TagArray::kAbsent) entry = tags_.allocate(line).entry;
  tags_.touch(entry);
  if (written) tags_.set_dirty(entry, true);
}

void Home::request(Packet& packet, Cycle now) {
  if (in_scratchpad(packet.address)) {
    shire_.count(changes_memory(packet.request) ? Counter::scratchpad_writes : Counter::scratchpad_reads);
    apply_at_home(shire_, packet, now);
    packet.level = Level::l3;
    const Cycle start =
        timing_.take_with_priority(l2_place(packet.address), BankTiming::work_of(packet), now);
    return ports_.to_origin(packet, now, start + shire_.config.l2.remote_scratchpad_cycles);
  }
  if (waiting_at(packet.address) >= config_.queue_entries)
    return blocked_[home_bank(packet.address)].push(packet);
  serve(packet, now);
}

void Home::serve(Packet& packet, Cycle now) {
  const uint64_t line = line_of(packet.address);
  const bool cleans = packet.request == Request::evict || packet.request == Request::flush;
  const bool writes = changes_memory(packet.request);
  unsigned entry = tags_.find(line);
  if (entry == TagArray::kAbsent) {
    const bool needs_line = !cleans && (!writes || packet.bytes != kWholeLine);
    if (needs_line || misses_.contains(line)) {
      const auto [waiting, is_first] = misses_.try_emplace(line);
      ++waiting_at(line);
      if (!is_first) return waiting->second.push(packet);
      shire_.count(Counter::l3_misses);
      packet.level = Level::dram;
      return ports_.to_dram(Route::dram_read, line, &packet, now, now + config_.miss_cycles);
    }
  }
  if (cleans) return clean(packet, entry, now);

  TagArray::Victim victim{entry, kNoLine, false};
  if (entry == TagArray::kAbsent) victim = tags_.allocate(line);
  tags_.touch(victim.entry);
  if (writes) tags_.set_dirty(victim.entry, true);
  shire_.count(writes ? Counter::l3_writes : Counter::l3_hits);
  apply_at_home(shire_, packet, now);
  packet.level = Level::l3;
  const Cycle start = timing_.take_with_priority(l3_place(line), BankTiming::work_of(packet), now);
  if (victim.dirty) return hold_for_write(packet, victim.address, now, start + config_.miss_cycles);
  ports_.to_origin(packet, now, start + config_.hit_cycles);
}

// The request keeps its entry of the queue until the DRAM has the line.
void Home::hold_for_write(Packet& packet, uint64_t line, Cycle now, Cycle departure) {
  ++waiting_at(packet.address);
  packet.level = Level::l3;
  ports_.to_dram(Route::dram_write, line, &packet, now, departure);
}

void Home::clean(Packet& packet, unsigned entry, Cycle now) {
  if (packet.level == Level::dram && entry != TagArray::kAbsent) {
    const bool dirty = tags_.is_dirty(entry);
    tags_.set_dirty(entry, false);
    if (packet.request == Request::evict) tags_.invalidate(entry);
    if (dirty) return hold_for_write(packet, packet.address, now, now + config_.miss_cycles);
  }
  ports_.to_origin(packet, now, now + config_.hit_cycles);
}

void Home::from_dram(Packet& packet, Cycle now) {
  const uint64_t line = line_of(packet.address);

  --waiting_at(line);
  PacketFifo waiting;
  if (packet.level == Level::dram) {
    const auto found = misses_.find(line);
    waiting = found->second;
    misses_.erase(found);
    const TagArray::Victim victim = tags_.allocate(line);
    if (victim.dirty)
      ports_.to_dram(Route::dram_write, victim.address, nullptr, now, now + config_.miss_cycles);
    tags_.set_dirty(victim.entry, changes_memory(packet.request));
    timing_.take_with_priority(l3_place(line), Work::write, now);
    apply_at_home(shire_, packet, now);
  }
  ports_.to_origin(packet, now, now + config_.hit_cycles);
  while (!waiting.empty()) {
    --waiting_at(line);
    serve(waiting.pop(), now);
  }
  PacketFifo& blocked = blocked_[home_bank(line)];
  while (!blocked.empty() && waiting_at(line) < config_.queue_entries) serve(blocked.pop(), now);
}

void Home::clean_slice(Packet& packet, unsigned banks, bool evicts, Cycle now) {
  for (unsigned entry = 0; entry < tags_.entries(); ++entry) {
    const uint64_t line = tags_.address_of(entry);
    if (line == kNoLine || !isa::bit(banks, home_bank(line))) continue;
    if (tags_.is_dirty(entry))
      ports_.to_dram(Route::dram_write, line, nullptr, now, now + config_.miss_cycles);
    evicts ? tags_.invalidate(entry) : tags_.set_dirty(entry, false);
  }
  ports_.acknowledge(packet, Level::dram, now,
                     now + tags_.entries() / kBanks * shire_.config.l2.read_interval);
}

}  // namespace etsim::soc
