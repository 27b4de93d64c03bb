#include "soc/minion/load_store_unit.hpp"

namespace etsim::soc {
namespace {

using isa::Direction;

// A packed access off 8-byte alignment cannot take both halves of a line at once.
bool needs_two_passes(const isa::Instruction& in, uint64_t address) {
  return address % kLineBytes + in.span_bytes > kLineBytes ||
         (in.span_bytes == isa::kVectorBytes && address % 8 != 0);
}

bool loads(const isa::Instruction* in) { return in != nullptr && in->memory.direction != Direction::store; }

}  // namespace

LoadStoreUnit::LoadStoreUnit(Core& core)
    : core_(core),
      capacity_(core.shire.config.l1.replay_entries),
      handler_count_(core.shire.config.l1.miss_handlers),
      cache_(core.shire.config.l1.hart_bytes, core.shire.arena) {}

void LoadStoreUnit::reset() {
  queued_ = youngest_end_ = 0;
  occupied_ = writing_ = waiting_ = waiting_for_any_ = ordered_ = following_ = 0;
  replay_at_ = kNever;
  write_back_free_at_ = victims_linger_until_ = 0;
  misses_ = 0;
  cache_.reset();
  gather_ = {};
  handlers_ = {};
}

// An access claims an entry in the decode stage even if it cannot issue, and gives it back a cycle later.
bool LoadStoreUnit::last_entry_is_claimed(Cycle now) const {
  if (free_entries(now) != 1) return false;
  bool claimed = false;
  for (Cycle time = now - kLoadCycles; time != now; ++time) {
    claimed = core_.harts[core_.owner(time)].wants_l1_from <= time && free_entries(time) > int{claimed};
  }
  return claimed;
}

inline void LoadStoreUnit::aim(Access& access) {
  access.line = line_of(access.target.address + std::countr_zero(access.remaining));
  access.index = cache_.index_of(access.thread, access.line);
}

inline LoadStoreUnit::Access& LoadStoreUnit::new_access(const Hart& hart, const isa::Instruction* in,
                                                        const isa::Target& target, uint32_t bytes) {
  Access& access = entries_[youngest_end_];
  access.in = in;
  access.target = target;
  access.remaining = bytes;
  access.thread = hart.state.thread();
  access.writes = access.bypasses = access.two_passes = access.answered = false;
  aim(access);
  return access;
}

inline bool LoadStoreUnit::wait_for(Access& access, Handler& handler) {
  if (handler.free_at == kNever) {
    handler.waiters |= bit_of(access);
    waiting_ |= bit_of(access);
  } else {
    access.earliest = std::max(access.earliest, handler.free_at + kHandlerToReplay);
  }
  return false;
}

inline bool LoadStoreUnit::wait_for_any(Access& access) {
  Handler* soonest = handlers_.data();
  for (unsigned number = 1; number < handler_count_; ++number) {
    if (handlers_[number].free_at < soonest->free_at) soonest = &handlers_[number];
  }
  if (soonest->free_at != kNever) return wait_for(access, *soonest);
  waiting_ |= bit_of(access);
  waiting_for_any_ |= bit_of(access);
  return false;
}

inline LoadStoreUnit::Handler* LoadStoreUnit::free_handler(Cycle now) {
  for (unsigned number = handler_count_; number-- > 0;) {
    if (handlers_[number].free_at <= now) return &handlers_[number];
  }
  return nullptr;
}

LoadStoreUnit::Handler* LoadStoreUnit::handler_of(unsigned index, unsigned way, Cycle now) {
  Handler& handler = handlers_[cache_.set(index).handlers[way]];
  return handler.free_at > now && handler.index == index && handler.way == way ? &handler : nullptr;
}

bool LoadStoreUnit::handles_set(unsigned index, Cycle now) {
  for (unsigned way = 0; way < kWays; ++way) {
    if (handler_of(index, way, now) != nullptr) return true;
  }
  return false;
}

// True if the access is finished. Otherwise it has been told what to wait for.
[[gnu::always_inline]] inline bool LoadStoreUnit::attempt(Access& access, Cycle now) {
  if (access.bypasses) return attempt_bypass(access, now);
  L1Cache::Set& set = cache_.set(access.index);
  const unsigned found = set.way_holding(access.line);
  if (found == 0) return attempt_miss(access, now);

  const unsigned way = std::countr_zero(found);
  if ((set.handled & found) != 0) {
    if (Handler* busy = handler_of(access.index, way, now)) return wait_for(access, *busy);
    set.handled &= ~found;
  }
  if (access.writes && (set.dirty & found) == 0) return mark_dirty(access, way, now);
  set.recency.touch(way);
  if (access.in == nullptr) return true;
  Line& line = cache_.data(access.index, way);
  if (access.two_passes) return transfer_part(access, line, now);
  if (access.writes) {
    isa::copy_bytes(line.at(access.target.address), access.bytes.data(), access.remaining);
  } else {
    isa::finish_load(core_.harts[access.thread].state, *access.in, access.target,
                     line.at(access.target.address));
  }
  if (core_.shire.observer != nullptr) [[unlikely]] {
    observe(core_.harts[access.thread], access.pc, access.target.address, access.remaining, access.writes,
            line, now);
  }
  return true;
}

[[gnu::always_inline]] inline void LoadStoreUnit::first_attempt(Access& access, Cycle now) {
  Hart& hart = core_.harts[access.thread];
  access.older = access.behind = (access.writes ? occupied_ : writing_) != 0 ? conflicts(access) : 0;
  access.earliest = now + kLoadCycles;
  const bool pre_empted = core_.fma_reads_l1(now) && !access.bypasses;
  if (access.behind == 0 && !pre_empted && attempt(access, now)) return note_pass(hart, access.writes, now);

  const Entries entry = 1U << youngest_end_;
  youngest_end_ = (youngest_end_ + 1) % kEntries;
  ++queued_;
  occupied_ |= entry;
  if (access.writes) writing_ |= entry;
  if (access.behind != 0) {
    ordered_ |= entry;
    following_ |= entry;
  }
  ++hart.open_accesses;
  if (access.in != nullptr && access.in->result < isa::kMaskSlots)
    hart.await(access.in->result, now + kLoadCycles);
  if (((waiting_ | ordered_) & entry) == 0) replay_at_ = std::min(replay_at_, access.earliest);
}

void LoadStoreUnit::issue_slowly(Hart& hart, const isa::Instruction& in, const isa::Target& target,
                                 uint64_t pc, Cycle now) {
  const uint32_t bytes = isa::bytes_touched(in, target);
  if (bytes == 0) return note_pass(hart, false, now);
  Access& access = new_access(hart, &in, target, bytes);
  const AddressSpace& memory = core_.shire.memory;
  if (in.memory.scope != isa::Scope::cached || !memory.well_inside_dram(target.address)) {
    if (auto refusal = memory.refusal(in, target.address, bytes, core_.shire.id)) {
      return core_.shire.log.bad_address(hart.state, pc, std::move(*refusal));
    }
    access.bypasses = in.memory.scope != isa::Scope::cached || in_esrs(target.address);
  }
  access.pc = pc;
  access.two_passes = needs_two_passes(in, target.address);
  if (in.memory.direction != Direction::load) {
    access.writes = true;
    access.expected = hart.state.x[31];
    isa::write_store_data(hart.state, in, target, access.bytes.data());
    if (in.memory.direction == Direction::store) hart.loop.note_effect();
  }
  core_.shire.log.counters[Counter::l1_accesses] += !access.bypasses;
  first_attempt(access, now);
}

void LoadStoreUnit::prefetch(Hart& hart, uint64_t line, Cycle now) {
  first_attempt(new_access(hart, nullptr, {.address = line}, 1), now);
}

// The hardware compares only address bits 14:5, and does not look at the thread.
LoadStoreUnit::Entries LoadStoreUnit::conflicts(const Access& access) const {
  const auto last_byte = [](const Access& a) {
    return a.target.address + 31 - std::countl_zero(a.remaining);
  };
  Entries mask = 0;
  for (unsigned rest = access.writes ? occupied_ : writing_; rest != 0; rest &= rest - 1) {
    const Access& older = entries_[std::countr_zero(rest)];
    const uint64_t first = access.target.address;
    const uint64_t other = older.target.address;
    const bool overlap = first <= last_byte(older) && other <= last_byte(access);
    if (isa::bits(first ^ other, 14, 5) == 0 || overlap || access.two_passes || older.two_passes ||
        older.bypasses) {
      mask |= bit_of(older);
    }
  }
  return mask;
}

bool LoadStoreUnit::mark_dirty(Access& access, unsigned way, Cycle now) {
  Handler* handler = free_handler(now);
  if (handler == nullptr) return wait_for_any(access);
  *handler = {.free_at = now + core_.shire.config.l1.mark_dirty_cycles,
              .index = access.index,
              .way = static_cast<uint8_t>(way)};
  L1Cache::Set& set = cache_.set(access.index);
  set.dirty |= 1U << way;
  set.handled |= 1U << way;
  set.handlers[way] = handler - handlers_.data();
  return wait_for(access, *handler);
}

void LoadStoreUnit::observe(const Hart& hart, uint64_t pc, uint64_t address, uint64_t bytes, bool writes,
                            const Line& line, Cycle now, Copy::Place place) const {
  const ShireContext& shire = core_.shire;
  if (shire.observer == nullptr || bytes == 0 || in_esrs(address)) return;
  (shire.observer->*(writes ? &ShireObserver::stored : &ShireObserver::loaded))(
      {pc, hart.state.id}, canonical(line_of(address), shire.id), bytes << address % kLineBytes,
      {&line, place, core_.cache_control.mode == L1Mode::shared}, now);
}

std::vector<OpenAccess> LoadStoreUnit::open_accesses(unsigned thread) const {
  std::vector<OpenAccess> open;
  for (unsigned age = 0; age < kEntries; ++age) {
    const Access& access = entries_[(youngest_end_ + age) % kEntries];
    if ((occupied_ & bit_of(access)) != 0 && access.thread == thread && access.in != nullptr)
      open.push_back({access.in, access.target, access.bytes, access.answered});
  }
  return open;
}

bool LoadStoreUnit::transfer_part(Access& access, Line& line, Cycle now) {
  const unsigned first = std::countr_zero(access.remaining);
  const uint64_t address = access.target.address + first;
  const uint64_t part =
      isa::bits(access.remaining >> first, isa::kVectorBytes - 1 - address % isa::kVectorBytes, 0);
  if (access.writes) {
    isa::copy_bytes(line.at(address), &access.bytes[first], part);
  } else {
    isa::copy_bytes(&access.bytes[first], line.at(address), part);
  }
  observe(core_.harts[access.thread], access.pc, address, part, access.writes, line, now);
  access.remaining &= ~(part << first);
  if (access.remaining != 0) {
    aim(access);
    return false;
  }
  if (!access.writes)
    isa::finish_load(core_.harts[access.thread].state, *access.in, access.target, access.bytes.data());
  return true;
}

bool LoadStoreUnit::attempt_miss(Access& access, Cycle now) {
  for (unsigned number = 0; victims_linger_until_ > now && number < handler_count_; ++number) {
    Handler& handler = handlers_[number];
    if (handler.victim == access.line && handler.victim_until > now && handler.index == access.index) {
      return wait_for(access, handler);
    }
  }
  L1Cache::Set& set = cache_.set(access.index);
  const unsigned way = set.victim();
  if (isa::bit(set.handled, way)) {
    if (Handler* rival = handler_of(access.index, way, now)) return wait_for(access, *rival);
  }
  Handler* handler = free_handler(now);
  if (handler == nullptr) return wait_for_any(access);
  const bool dirty = isa::bit(set.dirty, way);
  if (dirty && write_back_free_at_ > now) return false;

  const Config::L1& config = core_.shire.config.l1;
  *handler = {.free_at = kNever,
              .victim_until = now + (dirty ? config.write_back_cycles : kTagRewritten),
              .victim = set.lines[way],
              .index = access.index,
              .way = static_cast<uint8_t>(way),
              .thread = access.thread};
  victims_linger_until_ = std::max(victims_linger_until_, handler->victim_until);
  if (dirty) {
    write_back(access.index, way, now + config.write_back_cycles);
    write_back_free_at_ = now + config.write_back_interval;
    core_.l1_taken |= 3 * core_.at(now + kPipelineCycles + 1);
  }
  set.lines[way] = access.line;
  set.locked &= ~(1U << way);
  set.dirty |= unsigned{access.writes} << way;
  set.handled |= 1U << way;
  set.handlers[way] = handler - handlers_.data();
  set.recency.touch(way);

  ShireContext& shire = core_.shire;
  Packet& packet = shire.new_packet(Request::read, Client::miss_handler, canonical(access.line, shire.id));
  packet.tag = set.handlers[way];
  core_.send(packet, now + kRequestLead + dirty, dirty);
  ++misses_;
  ++core_.harts[access.thread].open_accesses;
  if (access.in == nullptr) return true;
  return wait_for(access, *handler);
}

void LoadStoreUnit::write_back(unsigned index, unsigned way, Cycle time) {
  L1Cache::Set& set = cache_.set(index);
  Packet& packet =
      core_.shire.new_packet(Request::write, Client::nobody, canonical(set.lines[way], core_.shire.id));
  packet.bytes = kWholeLine;
  core_.shire.move(packet.address, kWholeLine, cache_.data(index, way), Copy::l1, packet.data,
                   Copy::in_flight, true);
  core_.send(packet, time);
  core_.shire.count(Counter::l1_writebacks);
  set.dirty &= ~(1U << way);
}

// A hart's accesses past the L1 go one at a time, through the handler with its number.
bool LoadStoreUnit::attempt_bypass(Access& access, Cycle now) {
  const isa::Instruction& in = *access.in;
  Hart& hart = core_.harts[access.thread];
  if (access.answered) {
    isa::finish_load(hart.state, in, access.target, access.bytes.data());
    return true;
  }
  Handler& handler = handlers_[access.thread];
  if (handler.free_at > now) return wait_for(access, handler);

  const uint64_t address = access.target.address;
  Packet& packet = core_.shire.new_packet(Request::read, Client::bypass, canonical(address, core_.shire.id));
  packet.tag = access.thread;
  packet.site = ShireContext::pack_site(access.pc, access.thread);
  packet.level = in.memory.scope == isa::Scope::global ? Level::l3 : Level::l2;
  packet.bytes = uint64_t{access.remaining} << address % kLineBytes;
  packet.operand = isa::read_unsigned(access.bytes.data(), in.memory.element_bytes);
  if (in_esrs(address)) {
    packet.request = access.writes ? Request::write_register : Request::read_register;
    hart.loop.note_effect();
    const ShireRegister target = *find_register(address, core_.shire.id);
    if (core_.shire.observer != nullptr && access.writes && target.kind == ShireRegister::credit) {
      core_.shire.observer->credits_sent({access.pc, hart.state.id}, target.shire, target.number,
                                         packet.operand, now);
    }
  } else if (in.memory.direction == Direction::atomic) {
    packet.request = Request::atomic;
    packet.atomic = in.memory.atomic;
    std::memcpy(&packet.data, &access.expected, sizeof access.expected);
  } else if (access.writes) {
    packet.request = Request::write;
    std::memcpy(packet.data.at(address), access.bytes.data(), in.span_bytes);
    observe(hart, access.pc, address, access.remaining, true, packet.data, now, Copy::in_flight);
  }
  core_.send(packet, now + kBypassLead + access.writes);
  handler = {.free_at = kNever,
             .way = kNoWay,
             .thread = access.thread,
             .entry = static_cast<uint8_t>(loads(&in) ? &access - entries_.data() : kEntries)};
  ++hart.open_accesses;
  if (loads(&in)) wait_for(access, handler);
  return !loads(&in);
}

void LoadStoreUnit::receive(const Packet& reply, Cycle now) {
  Handler& handler = handlers_[reply.tag];
  Hart& hart = core_.harts[handler.thread];
  if (handler.way != kNoWay) {
    core_.shire.move(reply.address, kWholeLine, reply.data, Copy::in_flight,
                     cache_.data(handler.index, handler.way), Copy::l1);
  } else if (handler.entry < kEntries) {
    Access& access = entries_[handler.entry];
    const unsigned size = access.in->span_bytes;
    std::memcpy(access.bytes.data(), reply.data.at(reply.address), size);
    access.answered = true;
    if (reply.request == Request::read)
      observe(hart, access.pc, reply.address, access.remaining, false, reply.data, now, Copy::in_flight);
    if (reply.request == Request::atomic) {
      const uint64_t old = isa::read_unsigned(access.bytes.data(), size);
      if (isa::atomic_result(reply.atomic, size, old, reply.operand, access.expected) != old)
        hart.loop.note_effect();
    }
  }
  hart.served_by = reply.level;
  hart.was_atomic = reply.request == Request::atomic;
  handler.free_at = now + 1;
  const Cycle replay_from = handler.free_at + kHandlerToReplay;
  const Entries woken = std::exchange(handler.waiters, 0) | std::exchange(waiting_for_any_, 0);
  waiting_ &= ~woken;
  for (unsigned rest = woken; rest != 0; rest &= rest - 1) {
    Access& access = entries_[std::countr_zero(rest)];
    access.earliest = std::max(access.earliest, replay_from);
    replay_at_ = std::min(replay_at_, access.earliest);
  }
  core_.close_access(hart, replay_from);
}

// They follow it into the pipeline before it is known to have finished, and come back if it has not.
inline void LoadStoreUnit::release_followers(const Access& access, bool departed) {
  const Entries entry = bit_of(access);
  for (unsigned rest = following_; rest != 0; rest &= rest - 1) {
    Access& younger = entries_[std::countr_zero(rest)];
    younger.behind &= ~entry;
    if (departed) younger.older &= ~entry;
    if (younger.behind == 0) ordered_ &= ~bit_of(younger);
    if (younger.older == 0) following_ &= ~bit_of(younger);
  }
}

[[gnu::always_inline]] inline void LoadStoreUnit::depart(Access& access, Cycle now) {
  const Entries entry = bit_of(access);
  Hart& hart = core_.harts[access.thread];
  occupied_ &= ~entry;
  writing_ &= ~entry;
  if (--queued_ == 0) youngest_end_ = 0;
  const isa::Instruction* in = access.in;
  if (in != nullptr && in->result < isa::kMaskSlots) {
    bool last_lane = true;
    for (unsigned rest = in->memory.shape == isa::Shape::lanes ? occupied_ : 0; rest != 0; rest &= rest - 1) {
      const Access& other = entries_[std::countr_zero(rest)];
      last_lane &= other.in != in || other.thread != access.thread;
    }
    if (last_lane) hart.expect(in->result, now + kLoadCycles);
    if (in->result < isa::kFloatSlots) core_.integer_writes |= core_.at(now);
  }
  const bool vector = in != nullptr && in->has(isa::kUsesVectorUnit);
  core_.announce(hart, vector ? Sleep::float_result : Sleep::integer_result, now + kLoadCycles);
  core_.l1_passes |= core_.at(now);
  core_.close_access(hart, now + kPipelineCycles + access.writes);
  if (gathering()) {
    gather_.next_at = std::min(gather_.next_at, now + 1);
  } else {
    core_.unblock(now + 1);
  }
}

// Replays the oldest access that can go, and finds the time of the next.
[[gnu::always_inline]] inline void LoadStoreUnit::replay(Cycle now) {
  if (gather_.last_lane_at + 1 == now && gathering())
    core_.l1_taken |= core_.at(now);  // it has to stop first
  // A replayed load would meet a float-to-integer result at the register file.
  replay_at_ = core_.first_free(core_.l1_taken | core_.float_to_int << kLoadCycles, now);
  replay_at_ += core_.fma_reads_l1(replay_at_);
  if (replay_at_ != now) return;

  const unsigned oldest = youngest_end_;
  for (unsigned rest = std::rotr<Entries>(occupied_ & ~(waiting_ | ordered_), static_cast<int>(oldest));
       rest != 0; rest &= rest - 1) {
    Access& access = entries_[(std::countr_zero(rest) + oldest) % kEntries];
    if (access.earliest > now) continue;
    core_.l1_taken |= core_.at(now);
    if (access.in != nullptr && access.in->result < isa::kFloatSlots) {
      core_.integer_replays |= core_.at(now);
      core_.beware_until(now + 1);
    }
    access.earliest = now + kLoadCycles;
    access.behind = access.older;
    if (access.behind != 0) ordered_ |= bit_of(access);
    const bool finished = access.behind == 0 && attempt(access, now);
    release_followers(access, finished);
    if (finished) depart(access, now);
    break;
  }
  Cycle next = kNever;
  for (unsigned rest = occupied_ & ~(waiting_ | ordered_); rest != 0 && next > now + 1; rest &= rest - 1) {
    next = std::min(next, entries_[std::countr_zero(rest)].earliest);
  }
  replay_at_ = std::max(next, now + 1);
}

void LoadStoreUnit::run(Cycle now, Cycle horizon) {
  for (;;) {
    const Cycle time = next_event();
    const Cycle next_issue = std::max(now, std::min(core_.harts[0].ready_at, core_.harts[1].ready_at));
    if (time >= horizon || time > next_issue) return;
    replay_at_ == time ? replay(time) : step_gather(horizon);
  }
}

}  // namespace etsim::soc
