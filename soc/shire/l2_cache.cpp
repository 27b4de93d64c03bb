#include "soc/shire/l2_cache.hpp"

#include "soc/shire/serve.hpp"

namespace etsim::soc {
namespace {

using Work = BankTiming::Work;

// Distinct for every line of DRAM and of the scratchpads, and never 0.
uint32_t buffer_tag(uint64_t address) {
  return static_cast<uint32_t>(address / kLineBytes) | (in_scratchpad(address) ? 0 : 1U << 31);
}

bool is_global(const Packet& packet) {
  return packet.level > Level::l2 && packet.request != Request::evict && packet.request != Request::flush;
}

// The queue orders its entries by address: one of these leaves only when the one before it is back.
bool takes_turns(const Packet& packet) {
  return packet.request == Request::copy_to_scratchpad ||
         (packet.request == Request::read && in_scratchpad(packet.address) &&
          packet.client != Client::bypass);
}

}  // namespace

L2Cache::L2Cache(ShirePorts& ports, BankTiming& timing)
    : ports_(ports),
      shire_(ports.shire),
      config_(shire_.config.l2),
      timing_(timing),
      queues_(shire_.config),
      tags_(uint64_t{config_.kib} << 10, 6, shire_.arena),
      data_(shire_.arena.array<Line>(tags_.entries())) {}

void L2Cache::reset() {
  banks_ = {};
  queues_.reset();
  tags_.clear();
  misses_.clear();
  turns_.clear();
  writes_under_way_ = 0;
  evictions_.clear();
}

void L2Cache::request(Packet& packet, Cycle now) {
  if (packet.request <= Request::atomic || packet.request == Request::prefetch)
    ++bank_of(packet.address).accesses[changes_memory(packet.request)];
  // Nothing acknowledges this write, so it must be there for whoever is told of it next.
  const bool is_posted = packet.client == Client::nobody && in_scratchpad(packet.address) &&
                         scratchpad_shire(packet.address) == shire_.id;
  if (is_posted) return serve(packet, now);
  if (queues_.admits(packet)) arbitrate(packet, now);
}

void L2Cache::admit_waiting(Cycle now) {
  while (Packet* packet = queues_.next()) {
    packet->time = now;
    arbitrate(*packet, now);
  }
}

// A sub-bank serves the mesh first, for as long as it keeps asking.
void L2Cache::arbitrate(Packet& packet, Cycle now) {
  if (packet.request == Request::evict_whole_l2) return evict_everything(packet, now);
  if (packet.request == Request::copy_to_scratchpad) return send_in_turn(packet, now);
  const unsigned place = l2_place(packet.address);
  PacketFifo& starved = queues_.starved(place);
  if (starved.empty()) {
    if (is_global(packet) || timing_.claimed_until(place) <= now + config_.atomic_interval)
      return serve(packet, now);
    sleep_on(place);
  }
  queues_.hold(packet);
  starved.push(packet);
}

void L2Cache::sleep_on(unsigned place) {
  Packet& alarm = shire_.new_packet(Request::read, Client::nobody, uint64_t{place} * kLineBytes);
  alarm.stage = Stage::retrying;
  alarm.time = timing_.claimed_until(place);
  alarm.order = ~uint32_t{0};
  shire_.queue.push(alarm);
}

void L2Cache::retry(Packet& alarm, Cycle now) {
  const unsigned place = l2_place(alarm.address);
  shire_.packets.release(alarm);
  if (shire_.observer != nullptr) {
    const Packet& oldest = queues_.starved(place).front();
    shire_.observer->starved(oldest.address, now - oldest.time);
  }
  if (timing_.claimed_until(place) > now) return sleep_on(place);
  for (PacketFifo& starved = queues_.starved(place); !starved.empty();) {
    Packet& packet = starved.pop();
    queues_.release(packet);
    packet.time = now;
    serve(packet, now);
  }
  admit_waiting(now);
}

void L2Cache::serve_remote(Packet& packet, Cycle now) {
  if (packet.request == Request::write_around) return write_around(packet, TagArray::kAbsent, now);
  takes_turns(packet) ? send_in_turn(packet, now) : send_home(packet, now, now);
}

void L2Cache::serve(Packet& packet, Cycle now) {
  const uint64_t line = line_of(packet.address);
  Bank& bank = bank_of(line);
  if (!bank.coalescing.empty() && packet.request != Request::write_around) release_partial(bank, line, now);
  if (in_scratchpad(line)) {
    if (is_global(packet) || scratchpad_shire(line) != shire_.id) return serve_remote(packet, now);
    shire_.count(changes_memory(packet.request) ? Counter::scratchpad_writes : Counter::scratchpad_reads);
    return access(packet, shire_.memory.line(line), now);
  }
  if (is_global(packet)) return send_home(packet, now, now);

  unsigned entry = tags_.find(line);
  if (entry == TagArray::kAbsent) {
    const bool needs_line = packet.request != Request::evict && packet.request != Request::flush &&
                            packet.request != Request::write_around &&
                            (packet.request != Request::write || packet.bytes != kWholeLine);
    if (needs_line || misses_.contains(line)) return miss(packet, now);
  }
  if (packet.request == Request::evict || packet.request == Request::flush) return clean(packet, entry, now);
  if (packet.request == Request::write_around) return write_around(packet, entry, now);

  if (entry == TagArray::kAbsent) entry = allocate(line, now);
  tags_.touch(entry);
  if (changes_memory(packet.request)) {
    tags_.set_dirty(entry, true);
    shire_.count(Counter::l2_writes);
  }
  access(packet, data_of(entry), now);
}

void L2Cache::access(Packet& packet, Line& line, Cycle now) {
  apply(shire_, packet, line, in_scratchpad(packet.address) ? Copy::home : Copy::l2, now);
  Bank& bank = bank_of(packet.address);
  if (changes_memory(packet.request)) {
    forget_buffered(packet.address);
  } else {
    const uint32_t tag = buffer_tag(packet.address);
    unsigned buffered = 0;
    for (const uint32_t held : bank.read_buffer) buffered |= unsigned{held == tag};
    if (buffered != 0) {
      shire_.count(Counter::read_buffer_hits);
      const Cycle start = std::max(now, bank.accepts_at);
      bank.accepts_at = start + 1;
      return ports_.reply(packet, Level::l2, start + config_.read_buffer_cycles);
    }
    if (!in_scratchpad(packet.address)) shire_.count(Counter::l2_hits);
    if (config_.read_buffer_lines != 0) {
      bank.read_buffer[bank.next_buffer] = tag;
      if (++bank.next_buffer == config_.read_buffer_lines) bank.next_buffer = 0;
    }
  }
  const Cycle start = timing_.take(l2_place(packet.address), BankTiming::work_of(packet), now);
  ports_.reply(packet, Level::l2, start + config_.hit_cycles);
}

void L2Cache::forget_buffered(uint64_t line) {
  const uint32_t tag = buffer_tag(line);
  for (uint32_t& held : bank_of(line).read_buffer) held = held == tag ? 0 : held;
}

void L2Cache::send_home(Packet& packet, Cycle now, Cycle start) {
  queues_.hold(packet);
  ports_.to_home(packet, now, start + config_.miss_cycles);
}

void L2Cache::send_in_turn(Packet& packet, Cycle now) {
  const auto [behind, is_first] = turns_.try_emplace(queued_line(packet));
  if (is_first) return send_home(packet, now, now);
  shire_.count(Counter::line_order_waits);
  queues_.hold(packet);
  behind->second.push(packet);
}

void L2Cache::send_next(uint64_t line, Cycle now, Cycle start) {
  const auto behind = turns_.find(line);
  if (behind->second.empty()) {
    turns_.erase(behind);
    return;
  }
  Packet& packet = behind->second.pop();
  queues_.release(packet);
  send_home(packet, now, start);
}

void L2Cache::write_home(uint64_t line, const Line& data, Copy::Place place, uint64_t bytes, Cycle now) {
  Packet& packet = shire_.new_packet(Request::write, Client::l2_write, line);
  packet.bytes = bytes;
  packet.operand = ++writes_sent_;
  ++writes_under_way_;
  shire_.move(line, bytes, data, place, packet.data, Copy::in_flight, true);
  send_home(packet, now, now);
}

// Requests for a line that is on its way wait for it, in order.
void L2Cache::miss(Packet& packet, Cycle now) {
  const uint64_t line = line_of(packet.address);
  const auto [waiting, is_first] = misses_.try_emplace(line);
  waiting->second.push(packet);
  if (!is_first) return queues_.hold(packet);
  shire_.count(Counter::l2_misses);
  send_home(shire_.new_packet(Request::read, Client::l2_fill, line), now, now);
}

void L2Cache::drop(unsigned entry) {
  forget_buffered(tags_.address_of(entry));
  tags_.invalidate(entry);
}

unsigned L2Cache::allocate(uint64_t line, Cycle now) {
  const TagArray::Victim victim = tags_.allocate(line);
  if (victim.address != kNoLine) forget_buffered(victim.address);
  if (victim.dirty) {
    timing_.take(l2_place(line), Work::read, now);
    write_home(victim.address, data_of(victim.entry), Copy::l2, kWholeLine, now);
  }
  return victim.entry;
}

void L2Cache::returned(Packet& packet, Cycle now) {
  queues_.release(packet);
  if (packet.client == Client::l2_fill) {
    fill(packet, now);
  } else if (packet.client == Client::l2_write) {
    note_written(packet, now);
    shire_.packets.release(packet);
  } else {
    Cycle done = now;
    if (packet.request == Request::copy_to_scratchpad) {
      copy_to_scratchpad(shire_, packet);
      shire_.count(Counter::scratchpad_writes);
      forget_buffered(packet.operand);
      done = timing_.take(l2_place(packet.operand), Work::write, now);
    }
    if (takes_turns(packet)) send_next(queued_line(packet), now, done);
    ports_.reply(packet, packet.level, done + config_.read_buffer_cycles);
  }
  admit_waiting(now);
}

void L2Cache::fill(Packet& packet, Cycle now) {
  const uint64_t line = packet.address;
  const auto found = misses_.find(line);
  PacketFifo waiting = found->second;
  misses_.erase(found);
  shire_.move(line, kWholeLine, packet.data, Copy::in_flight, data_of(allocate(line, now)), Copy::l2);
  timing_.take(l2_place(line), Work::write, now);

  // Reads get the line as it passes, until something else has to see the array.
  for (bool passing = true, first = true; !waiting.empty(); first = false) {
    Packet& waiter = waiting.pop();
    if (!first) queues_.release(waiter);
    waiter.time = now;
    passing &= waiter.request == Request::read || waiter.request == Request::prefetch;
    if (passing) {
      shire_.move(line, kWholeLine, packet.data, Copy::in_flight, waiter.data, Copy::in_flight);
      ports_.reply(waiter, packet.level, now + config_.read_buffer_cycles);
    } else {
      serve(waiter, now);
    }
  }
  shire_.packets.release(packet);
}

// An evict or a flush to the L3 or beyond. It is acknowledged from there, behind any earlier write.
void L2Cache::clean(Packet& packet, unsigned entry, Cycle now) {
  const Cycle start = timing_.take(l2_place(packet.address), Work::read, now);
  if (entry != TagArray::kAbsent) {
    if (tags_.is_dirty(entry)) write_home(packet.address, data_of(entry), Copy::l2, kWholeLine, now);
    tags_.set_dirty(entry, false);
    if (packet.request == Request::evict) drop(entry);
  }
  send_home(packet, now, start);
}

// Pieces of a line gather in the bank until the line is whole.
void L2Cache::write_around(Packet& packet, unsigned entry, Cycle now) {
  const uint64_t line = line_of(packet.address);
  if (entry != TagArray::kAbsent) {
    if (tags_.is_dirty(entry)) write_home(line, data_of(entry), Copy::l2, kWholeLine, now);
    drop(entry);
  }
  shire_.count(Counter::l2_writes);
  const Cycle start = timing_.take(l2_place(line), Work::write, now);
  Bank& bank = bank_of(line);
  auto partial = std::ranges::find(bank.coalescing, line, &PartialLine::address);
  if (partial == bank.coalescing.end()) {
    if (packet.bytes == kWholeLine) return send_home(packet, now, start);
    if (bank.coalescing.size() == config_.coalescing_lines)
      release_partial(bank, bank.coalescing.front().address, now);
    partial = bank.coalescing.insert(bank.coalescing.end(), {.data = {}, .address = line, .bytes = 0});
  }
  shire_.move(line, packet.bytes, packet.data, Copy::in_flight, partial->data, Copy::coalescing_buffer);
  partial->bytes |= packet.bytes;
  if (partial->bytes != kWholeLine) return ports_.reply(packet, Level::l2, start + config_.hit_cycles);
  shire_.move(line, kWholeLine, partial->data, Copy::coalescing_buffer, packet.data, Copy::in_flight);
  packet.bytes = kWholeLine;
  bank.coalescing.erase(partial);
  // The pieces lie in the array, so the line has to be read from there.
  send_home(packet, now, timing_.take(l2_place(line), Work::read, now) + config_.hit_cycles);
}

void L2Cache::release_partial(Bank& bank, uint64_t line, Cycle now) {
  const auto partial = std::ranges::find(bank.coalescing, line, &PartialLine::address);
  if (partial == bank.coalescing.end()) return;
  write_home(line, partial->data, Copy::coalescing_buffer, partial->bytes, now);
  bank.coalescing.erase(partial);
}

void L2Cache::evict_everything(Packet& packet, Cycle now) {
  empty([&](uint64_t line, const Line& data, Copy::Place place, uint64_t bytes) {
    write_home(line, data, place, bytes, now);
  });
  await_writes(&packet, now, now + tags_.entries() / kBanks * config_.read_interval);
}

void L2Cache::command(BankCommand command, unsigned banks, Packet* packet, Cycle now) {
  if (command == BankCommand::drain) {
    for (unsigned number = 0; number < kBanks; ++number) {
      Bank& bank = banks_[number];
      while (isa::bit(banks, number) && !bank.coalescing.empty())
        release_partial(bank, bank.coalescing.front().address, now);
    }
    return await_writes(packet, now, now + config_.hit_cycles);
  }
  for (unsigned entry = 0; entry < tags_.entries(); ++entry) {
    const uint64_t line = tags_.address_of(entry);
    if (line == kNoLine || !isa::bit(banks, l2_place(line) % kBanks)) continue;
    if (tags_.is_dirty(entry)) write_home(line, data_of(entry), Copy::l2, kWholeLine, now);
    command == BankCommand::evict_l2 ? drop(entry) : tags_.set_dirty(entry, false);
  }
  await_writes(packet, now, now + tags_.entries() / kBanks * config_.read_interval);
}

void L2Cache::await_writes(Packet* packet, Cycle now, Cycle walked_at) {
  if (writes_under_way_ != 0)
    return evictions_.push_back({packet, writes_sent_, writes_under_way_, walked_at});
  if (packet != nullptr) ports_.acknowledge(*packet, Level::l3, now, walked_at);
}

void L2Cache::note_written(const Packet& write, Cycle now) {
  --writes_under_way_;
  for (Eviction& eviction : evictions_) {
    if (write.operand > eviction.last_write || --eviction.writes_left != 0 || eviction.packet == nullptr)
      continue;
    ports_.acknowledge(*eviction.packet, Level::l3, now,
                       std::max(eviction.walked_at, now + config_.read_buffer_cycles));
  }
  std::erase_if(evictions_, [](const Eviction& eviction) { return eviction.writes_left == 0; });
}

void L2Cache::absorb(uint64_t line, const Line& data, const DirtyVisitor& overflow) {
  const unsigned entry = tags_.find(line);
  if (entry == TagArray::kAbsent) return overflow(line, data, Copy::l1, kWholeLine);
  shire_.move(line, kWholeLine, data, Copy::l1, data_of(entry), Copy::l2);
  tags_.set_dirty(entry, true);
}

void L2Cache::empty(const DirtyVisitor& visit) {
  tags_.for_each_dirty(
      [&](unsigned entry) { visit(tags_.address_of(entry), data_of(entry), Copy::l2, kWholeLine); });
  tags_.clear();
  for (Bank& bank : banks_) {
    for (const PartialLine& partial : bank.coalescing)
      visit(partial.address, partial.data, Copy::coalescing_buffer, partial.bytes);
    bank.coalescing.clear();
    bank.read_buffer = {};
  }
}

}  // namespace etsim::soc
