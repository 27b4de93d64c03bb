#include "soc/minion/load_store_unit.hpp"

namespace etsim::soc {
namespace {

using isa::Direction;

constexpr Cycle kHandlerToReplay = 2;   // from a handler's last busy cycle to the replay of what waited
constexpr Cycle kMarkDirtyCycles = 4;   // a store that hits a clean line takes a handler for this long
constexpr Cycle kWriteBackLeaves = 11;  // after the miss that displaced the line
constexpr Cycle kWriteBackInterval = 9;
constexpr Cycle kTagRewritten = 2;
constexpr Cycle kBypassLead = kRequestLead + 1;
constexpr Cycle kFirstLane = 2;  // a gather reads its indices first

// A packed access off 8-byte alignment cannot take both halves of a line at once.
bool splits_at_half_line(const isa::Instruction& in, uint64_t address) {
  return in.span_bytes == isa::kVectorBytes && address % 8 != 0;
}

bool loads(const isa::Instruction* in) { return in != nullptr && in->memory.direction != Direction::store; }

}  // namespace

LoadStoreUnit::LoadStoreUnit(Core& core)
    : core_(core),
      capacity_(core.shire.config.l1.replay_entries),
      handler_count_(core.shire.config.l1.miss_handlers),
      cache_(core.shire.config.l1.hart_bytes) {}

void LoadStoreUnit::reset() {
  queued_ = queued_writes_ = 0;
  replay_at_ = kNever;
  write_back_free_at_ = 0;
  free_entries_ = ~0U;
  misses_ = 0;
  cache_.reset();
  gather_ = {};
  handlers_ = {};
}

LoadStoreUnit::Access& LoadStoreUnit::new_access(const Hart& hart, const isa::Instruction* in,
                                                 const isa::Target& target) {
  Access& access = entries_[std::countr_zero(free_entries_)];
  access.in = in;
  access.target = target;
  access.remaining = 1;
  access.thread = hart.state.thread();
  access.writes = access.bypasses = access.two_passes = access.answered = false;
  return access;
}

void LoadStoreUnit::issue_slowly(Hart& hart, const isa::Instruction& in, const isa::Target& target,
                                 uint64_t pc, Cycle now) {
  const uint32_t bytes = isa::bytes_touched(in, target);
  if (bytes == 0) return note_pass(hart, false, now);
  const AddressSpace& memory = core_.shire.memory;
  const bool bypasses = in.memory.scope != isa::Scope::cached || in_esrs(target.address);
  if (bypasses || !memory.in_dram(target.address) || !memory.in_dram(target.address + isa::kVectorBytes)) {
    if (auto refusal = memory.refusal(in, target.address, bytes, core_.shire.id)) {
      return core_.shire.log.bad_address(hart.state, pc, std::move(*refusal));
    }
  }
  Access& access = new_access(hart, &in, target);
  access.pc = pc;
  access.remaining = bytes;
  access.writes = in.memory.direction != Direction::load;
  access.bypasses = bypasses;
  access.two_passes =
      target.address % kLineBytes + in.span_bytes > kLineBytes || splits_at_half_line(in, target.address);
  if (access.writes) {
    access.expected = hart.state.x[31];
    isa::write_store_data(hart.state, in, target, access.bytes.data());
    if (in.memory.direction == Direction::store) hart.loop.note_effect();
  }
  if (!bypasses) core_.shire.count(Counter::l1_accesses);
  first_attempt(access, now);
}

void LoadStoreUnit::prefetch(Hart& hart, uint64_t line, Cycle now) {
  first_attempt(new_access(hart, nullptr, {.address = line}), now);
}

void LoadStoreUnit::first_attempt(Access& access, Cycle now) {
  Hart& hart = core_.harts[access.thread];
  access.behind = (access.writes ? queued_ : queued_writes_) != 0 ? conflicts(access) : 0;
  access.handlers = 0;
  access.earliest = now + kLoadCycles;
  if (access.behind == 0 && attempt(access, now)) return note_pass(hart, access.writes, now);

  const unsigned entry = &access - entries_.data();
  free_entries_ &= ~(1U << entry);
  by_age_[queued_++] = entry;
  queued_writes_ += access.writes;
  ++hart.open_accesses;
  if (loads(access.in) && access.in->result < isa::kMaskSlots) {
    hart.missing |= uint64_t{1} << access.in->result;
    hart.ready[access.in->result] = now + kLoadCycles;
  }
  if (access.behind == 0 && access.handlers == 0) replay_at_ = std::min(replay_at_, access.earliest);
}

// The hardware compares only address bits 14:5, and does not look at the thread.
uint16_t LoadStoreUnit::conflicts(const Access& access) const {
  uint16_t mask = 0;
  for (unsigned position = 0; position < queued_; ++position) {
    const Access& older = entries_[by_age_[position]];
    if (!access.writes && !older.writes) continue;
    const uint64_t first = access.target.address;
    const uint64_t other = older.target.address;
    const auto last = [](const Access& a) { return a.target.address + 31 - std::countl_zero(a.remaining); };
    const bool overlap = first <= last(older) && other <= last(access);
    if (isa::bits(first ^ other, 14, 5) == 0 || overlap || access.two_passes || older.two_passes ||
        older.bypasses) {
      mask |= 1U << by_age_[position];
    }
  }
  return mask;
}

void LoadStoreUnit::wait_for(Access& access, unsigned handler_mask) {
  Cycle free_at = kNever;
  for (unsigned rest = handler_mask; rest != 0; rest &= rest - 1) {
    free_at = std::min(free_at, handlers_[std::countr_zero(rest)].free_at);
  }
  if (free_at == kNever) {
    access.handlers = handler_mask;
  } else {
    access.earliest = std::max(access.earliest, free_at + kHandlerToReplay);
  }
}

int LoadStoreUnit::free_handler(Cycle now) const {
  int number = static_cast<int>(handler_count_) - 1;
  while (number >= 0 && handlers_[number].free_at > now) --number;
  return number;
}

int LoadStoreUnit::handler_of(unsigned index, unsigned way, Cycle now) const {
  for (unsigned number = 0; number < handler_count_; ++number) {
    const Handler& handler = handlers_[number];
    if (handler.free_at > now && !handler.bypassing && handler.index == index && handler.way == way) {
      return static_cast<int>(number);
    }
  }
  return -1;
}

bool LoadStoreUnit::handles_set(unsigned index, Cycle now) const {
  for (unsigned way = 0; way < kWays; ++way) {
    if (handler_of(index, way, now) >= 0) return true;
  }
  return false;
}

// True if the access is finished. Otherwise it has been told what to wait for.
bool LoadStoreUnit::attempt(Access& access, Cycle now) {
  if (access.bypasses) return attempt_bypass(access, now);
  const uint64_t line = line_of(access.next_address());
  const unsigned index = cache_.index_of(access.thread, line);
  L1Cache::Set& set = cache_.set(index);
  const unsigned found = set.way_holding(line);
  if (found == 0) return attempt_miss(access, index, now);

  const unsigned way = std::countr_zero(found);
  if ((set.handled & found) != 0) {
    if (const int busy = handler_of(index, way, now); busy >= 0) {
      wait_for(access, 1U << busy);
      return false;
    }
    set.handled &= ~found;
  }
  if (access.writes && (set.dirty & found) == 0) {
    const int number = free_handler(now);
    if (number >= 0) {
      handlers_[number] = {.free_at = now + kMarkDirtyCycles,
                           .index = static_cast<uint16_t>(index),
                           .way = static_cast<uint8_t>(way)};
      set.dirty |= found;
      set.handled |= found;
    }
    wait_for(access, number >= 0 ? 1U << number : (1U << handler_count_) - 1);
    return false;
  }
  set.recency.touch(way);
  return access.in == nullptr || transfer(access, cache_.data(index, way));
}

bool LoadStoreUnit::transfer(Access& access, Line& line) {
  Hart& hart = core_.harts[access.thread];
  const uint64_t address = access.target.address;
  if (!access.two_passes) {
    if (access.writes) {
      isa::copy_bytes(line.at(address), access.bytes.data(), access.remaining);
    } else {
      isa::finish_load(hart.state, *access.in, access.target, line.at(address));
    }
    return true;
  }
  const unsigned first = std::countr_zero(access.remaining);
  const unsigned to_boundary = isa::kVectorBytes - (address + first) % isa::kVectorBytes;
  const uint64_t part = isa::bits(access.remaining >> first, to_boundary - 1, 0);
  if (access.writes) {
    isa::copy_bytes(line.at(address + first), &access.bytes[first], part);
  } else {
    isa::copy_bytes(&access.bytes[first], line.at(address + first), part);
  }
  access.remaining &= ~(part << first);
  if (access.remaining != 0) return false;
  if (!access.writes) isa::finish_load(hart.state, *access.in, access.target, access.bytes.data());
  return true;
}

bool LoadStoreUnit::attempt_miss(Access& access, unsigned index, Cycle now) {
  const uint64_t line = line_of(access.next_address());
  for (unsigned number = 0; number < handler_count_; ++number) {
    const Handler& handler = handlers_[number];
    if (handler.victim == line && handler.victim_until > now && handler.index == index) {
      wait_for(access, 1U << number);
      return false;
    }
  }
  L1Cache::Set& set = cache_.set(index);
  const unsigned way = set.victim();
  const int number = free_handler(now);
  const int rival = isa::bit(set.handled, way) ? handler_of(index, way, now) : -1;
  if (number < 0 || rival >= 0) {
    wait_for(access, rival >= 0 ? 1U << rival : (1U << handler_count_) - 1);
    return false;
  }
  const bool dirty = isa::bit(set.dirty, way);
  if (dirty && write_back_free_at_ > now) return false;

  handlers_[number] = {.free_at = kNever,
                       .victim_until = now + kTagRewritten + (dirty ? kWriteBackInterval : 0),
                       .victim = set.lines[way],
                       .index = static_cast<uint16_t>(index),
                       .way = static_cast<uint8_t>(way),
                       .thread = access.thread};
  if (dirty) {
    write_back(index, way, now + kWriteBackLeaves);
    write_back_free_at_ = now + kWriteBackInterval;
    core_.l1_taken |= 3 * core_.at(now + kPipelineCycles + 1);
  }
  set.invalidate(way);
  set.lines[way] = line;
  set.dirty |= unsigned{access.writes} << way;
  set.handled |= 1U << way;
  set.recency.touch(way);

  Packet& packet =
      core_.shire.new_packet(Request::read, Client::miss_handler, canonical(line, core_.shire.id));
  packet.tag = number;
  core_.send(packet, now + kRequestLead + (dirty ? 1 : 0), dirty);
  core_.shire.count(Counter::l1_misses);
  ++misses_;
  ++core_.harts[access.thread].open_accesses;
  access.handlers = 1U << number;
  return access.in == nullptr;
}

void LoadStoreUnit::write_back(unsigned index, unsigned way, Cycle time) {
  L1Cache::Set& set = cache_.set(index);
  Packet& packet =
      core_.shire.new_packet(Request::write, Client::nobody, canonical(set.lines[way], core_.shire.id));
  packet.bytes = kWholeLine;
  packet.data = cache_.data(index, way);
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
  if (handler.free_at > now) {
    wait_for(access, 1U << access.thread);
    return false;
  }
  const uint64_t address = access.target.address;
  const uint64_t operand = isa::read_unsigned(access.bytes.data(), in.memory.element_bytes);
  Packet& packet = core_.shire.new_packet(Request::read, Client::bypass, canonical(address, core_.shire.id));
  packet.tag = access.thread;
  packet.level = in.memory.scope == isa::Scope::global ? Level::l3 : Level::l2;
  packet.bytes = uint64_t{access.remaining} << address % kLineBytes;
  packet.operand = operand;
  if (in_esrs(address)) {
    packet.request = access.writes ? Request::write_register : Request::read_register;
    hart.loop.note_effect();
  } else if (in.memory.direction == Direction::atomic) {
    packet.request = Request::atomic;
    packet.atomic = in.memory.atomic;
    std::memcpy(&packet.data, &access.expected, sizeof access.expected);
  } else if (access.writes) {
    packet.request = Request::write;
    std::memcpy(packet.data.at(address), access.bytes.data(), in.span_bytes);
  }
  core_.send(packet, now + kBypassLead + access.writes);
  handler = {.free_at = kNever,
             .thread = access.thread,
             .entry = static_cast<uint8_t>(loads(&in) ? &access - entries_.data() : entries_.size()),
             .bypassing = true};
  ++hart.open_accesses;
  access.handlers = 1U << access.thread;
  return !loads(&in);
}

void LoadStoreUnit::receive(const Packet& reply, Cycle now) {
  Handler& handler = handlers_[reply.tag];
  Hart& hart = core_.harts[handler.thread];
  if (!handler.bypassing) {
    cache_.data(handler.index, handler.way) = reply.data;
  } else if (handler.entry < entries_.size()) {
    Access& access = entries_[handler.entry];
    const unsigned size = access.in->span_bytes;
    std::memcpy(access.bytes.data(), reply.data.at(reply.address), size);
    access.answered = true;
    if (reply.request == Request::atomic) {
      const uint64_t old = isa::read_unsigned(access.bytes.data(), size);
      if (isa::atomic_result(reply.atomic, size, old, reply.operand, access.expected) != old)
        hart.loop.note_effect();
    }
  }
  handler.free_at = now + 1;
  for (unsigned position = 0; position < queued_; ++position) {
    Access& access = entries_[by_age_[position]];
    if (!isa::bit(access.handlers, reply.tag)) continue;
    access.handlers = 0;
    access.earliest = std::max(access.earliest, handler.free_at + kHandlerToReplay);
    if (access.behind == 0) replay_at_ = std::min(replay_at_, access.earliest);
  }
  core_.close_access(hart, handler.free_at + kHandlerToReplay);
}

void LoadStoreUnit::schedule_replay(Cycle not_before) {
  Cycle earliest = kNever;
  for (unsigned position = 0; position < queued_; ++position) {
    const Access& access = entries_[by_age_[position]];
    if ((access.handlers | access.behind) == 0) earliest = std::min(earliest, access.earliest);
  }
  replay_at_ = std::max(earliest, not_before);
}

void LoadStoreUnit::replay(Cycle now) {
  if (gathering() && gather_.last_lane_at + 1 == now)
    core_.l1_taken |= core_.at(now);  // it has to stop first
  // A replayed load would meet a float-to-integer result at the register file.
  const Cycle free = core_.first_free(core_.l1_taken | core_.float_to_int << kLoadCycles, now);
  if (free != now) {
    replay_at_ = free;
    return;
  }
  for (unsigned position = 0; position < queued_; ++position) {
    Access& access = entries_[by_age_[position]];
    if ((access.handlers | access.behind) != 0 || access.earliest > now) continue;
    core_.l1_taken |= core_.at(now);
    if (loads(access.in) && access.in->result < isa::kFloatSlots) core_.integer_replays |= core_.at(now);
    access.earliest = now + kLoadCycles;
    if (attempt(access, now)) depart(position, now);
    break;
  }
  schedule_replay(now + 1);
}

void LoadStoreUnit::depart(unsigned position, Cycle now) {
  const unsigned entry = by_age_[position];
  const Access& access = entries_[entry];
  Hart& hart = core_.harts[access.thread];
  free_entries_ |= 1U << entry;
  queued_writes_ -= access.writes;
  --queued_;
  bool last_of_its_lanes = true;
  for (unsigned other = 0; other < queued_; ++other) {
    if (other >= position) by_age_[other] = by_age_[other + 1];
    Access& rest = entries_[by_age_[other]];
    rest.behind &= ~(1U << entry);
    last_of_its_lanes &= rest.in != access.in || rest.thread != access.thread;
  }
  const isa::Instruction* in = access.in;
  if (loads(in) && in->result < isa::kMaskSlots && last_of_its_lanes) {
    hart.missing &= ~(uint64_t{1} << in->result);
    hart.landing |= uint64_t{1} << in->result;
    hart.ready[in->result] = now + kLoadCycles;
    if (in->result < isa::kFloatSlots) core_.integer_writes |= core_.at(now);
  }
  const bool vector = in != nullptr && in->has(isa::kUsesVectorUnit);
  core_.announce(hart, vector ? Sleep::float_result : Sleep::integer_result, now + kLoadCycles);
  core_.l1_passes |= core_.at(now);
  core_.close_access(hart, now + kPipelineCycles + access.writes);
  core_.unblock(now + 1);
  if (gathering() && gather_.next_at == kNever) gather_.next_at = now + 1;
}

void LoadStoreUnit::start_gather(Hart& hart, const isa::Instruction& in, Cycle now) {
  gather_ = {&in,
             hart.state.pc,
             now + kFirstLane,
             static_cast<uint8_t>(hart.state.thread()),
             hart.state.gather_progress,
             hart.state.m[0]};
  hart.state.gather_progress = 0;
  if (in.memory.direction == Direction::store) hart.loop.note_effect();
  for (Hart& each : core_.harts) each.held_until = kNever;
}

// One lane a cycle, active or not, while neither hart issues.
void LoadStoreUnit::step_gather(Cycle horizon) {
  const isa::Instruction& in = *gather_.in;
  Hart& hart = core_.harts[gather_.thread];
  Cycle& now = gather_.next_at;
  for (; now < horizon && now < replay_at_; ++now) {
    if (isa::bit(core_.l1_taken, now - core_.base)) continue;
    if (const Cycle room = room_at(now); room != now) {
      if (room != kNever) continue;
      now = kNever;
      return;
    }
    if (isa::bit(gather_.active, gather_.lane)) {
      const isa::Target target = isa::target_of_lane(hart.state, in, gather_.lane);
      const bool hit =
          in.memory.scope == isa::Scope::cached &&
          (loads(&in) ? try_hit<false>(hart, in, target, now) : try_hit<true>(hart, in, target, now));
      if (!hit) issue_slowly(hart, in, target, gather_.pc, now);
    }
    gather_.last_lane_at = now;
    if (++gather_.lane < isa::kLanes) continue;
    if (loads(&in)) {
      note_load(hart, in, now);
      hart.landing &= ~(uint64_t{1} << in.result);  // the wake-up for an earlier lane has come and gone
    }
    hart.drained_at = now + kPipelineCycles;
    for (Hart& each : core_.harts) each.held_until = now + 1;
    core_.unblock(now + 1);
    gather_ = {};
    return;
  }
}

void LoadStoreUnit::step(Cycle now, Cycle horizon) {
  if (replay_at_ <= now) replay(now);
  if (gather_.next_at <= now) step_gather(horizon);
}

}  // namespace etsim::soc
