#include "soc/minion/cache_op_unit.hpp"

namespace etsim::soc {

void CacheOpUnit::reset() {
  next_at_ = kNever;
  free_at_ = 0;
  outstanding_ = 0;
  onward_ = {};
}

bool CacheOpUnit::goes_onward() const {
  if (command_.csr == isa::kTensorLoadL2) return true;
  return command_.csr == isa::kPrefetchVa ? command_.level > Level::l1
                                          : command_.writes_back() && command_.level > Level::l2;
}

// A write to one may wait in the mesh, so a hart hears back before it can tell anyone of it.
bool CacheOpUnit::in_far_scratchpad(uint64_t address) const {
  return in_scratchpad(address) && scratchpad_shire(canonical(address, core_.shire.id)) != core_.shire.id;
}

void CacheOpUnit::start(const CacheCommand& command, Hart& hart, Cycle now) {
  if (command.lines == 0) return;
  command_ = command;
  thread_ = hart.state.thread();
  pc_ = hart.state.pc;
  next_at_ = now + config().start_cycles + (command.csr == isa::kPrefetchVa ? 1 : 0);
  free_at_ = kNever;
  if (!command.writes_back() && command.csr != isa::kPrefetchVa) hart.loop.note_effect();
}

Cycle CacheOpUnit::done_at(unsigned thread, unsigned id) const {
  const Onward& onward = onward_[thread][id];
  const bool still_sending = free_at_ == kNever && thread_ == thread && command_.id == id && goes_onward();
  return still_sending || onward.pending != 0 ? kNever : onward.done_at;
}

Cycle CacheOpUnit::done_at(unsigned thread) const {
  return std::max({thread_ == thread ? free_at_ : 0, done_at(thread, 0), done_at(thread, 1)});
}

void CacheOpUnit::step(Cycle now) {
  if (goes_onward() && outstanding_ >= core_.cache_control.outstanding_limit()) {
    next_at_ = kNever;
    return;
  }
  const unsigned line = std::countr_zero(command_.lines);
  const uint64_t address = command_.address_of(line);
  ShireContext& shire = core_.shire;
  isa::HartState& hart = core_.harts[thread_].state;
  const bool bad_destination =
      command_.csr == isa::kTensorLoadL2 && !shire.memory.is_memory(command_.destination_of(line), shire.id);
  Cycle cycles = config().absent_line_cycles;
  if (!shire.memory.is_memory(address, shire.id) || command_.is_bus_error(line) || bad_destination) {
    shire.command_fault(hart, pc_, bad_destination ? command_.destination_of(line) : address);
    command_.lines = 0;
  } else if (cycles = work_on(line, now); cycles != 0) {
    command_.lines &= command_.lines - 1;
  }
  next_at_ = now + (cycles != 0 ? cycles : config().retry_cycles);
  if (command_.lines != 0) return;
  free_at_ = next_at_ + config().end_cycles;
  next_at_ = kNever;
}

Cycle CacheOpUnit::work_on(unsigned line, Cycle now) {
  const uint64_t address = command_.address_of(line);
  if (command_.csr == isa::kTensorLoadL2) {
    Packet& packet = send_onward(Request::copy_to_scratchpad, address, Level::l2, thread_, command_.id,
                                 now + kRequestLead);
    packet.operand = command_.destination_of(line);
    packet.site = ShireContext::pack_site(pc_, thread_);
    return config().prefetch_line_cycles;
  }
  if (command_.csr == isa::kPrefetchVa && goes_onward()) {
    send_onward(Request::prefetch, address, command_.level, thread_, command_.id, now + kRequestLead);
    return config().prefetch_line_cycles;
  }
  if (command_.csr == isa::kPrefetchVa) {
    if (isa::bit(core_.l1_taken, now - core_.base) || l1_.room_at(now) != now) return 0;
    core_.l1_taken |= 3 * core_.at(now);
    l1_.prefetch(core_.harts[thread_], address, now);
    return config().prefetch_line_cycles;
  }
  const Cycle cycles = work_in_l1(address, now);
  const bool wrote_far =
      command_.writes_back() && cycles == config().dirty_line_cycles && in_far_scratchpad(address);
  if (cycles != 0 && (goes_onward() || wrote_far)) {
    send_onward(command_.csr == isa::kEvictVa ? Request::evict : Request::flush, address, command_.level,
                thread_, command_.id, now + cycles + 1);
  }
  return cycles;
}

Cycle CacheOpUnit::work_in_l1(uint64_t address, Cycle now) {
  L1Cache& cache = l1_.cache();
  const unsigned index = cache.index_of(thread_, address);
  L1Cache::Set& set = cache.set(index);
  core_.l1_taken |= core_.at(now);
  if (l1_.handles_set(index, now)) return 0;

  const unsigned found = set.way_holding(address);
  if (command_.csr == isa::kLockVa) {
    lock_way({pc_, core_.harts[thread_].state.id}, index, found != 0 ? std::countr_zero(found) : set.victim(),
             address, now + kRequestLead);
    return config().dirty_line_cycles;
  }
  if (found == 0) return config().absent_line_cycles;
  if (command_.csr == isa::kUnlockVa) {
    set.locked &= ~found;
    return config().clean_line_cycles;
  }
  const unsigned way = std::countr_zero(found);
  const bool dirty = (set.dirty & found) != 0;
  if (dirty) {
    // An access that misses the line next must find it in the L2, so the write cannot leave after that miss.
    l1_.write_back(index, way, now + kRequestLead);
    core_.l1_taken |= 3 * core_.at(now + kPipelineCycles + 1);
  }
  if (command_.csr == isa::kEvictVa) set.invalidate(way);
  return dirty ? config().dirty_line_cycles : config().clean_line_cycles;
}

void CacheOpUnit::lock_way(Site site, unsigned index, unsigned way, uint64_t line, Cycle time) {
  L1Cache::Set& set = l1_.cache().set(index);
  if (isa::bit(set.dirty, way) && set.lines[way] != line) l1_.write_back(index, way, time);
  set.lines[way] = line;
  set.dirty |= 1U << way;
  set.locked |= 1U << way;
  set.recency.touch(way);
  Line& data = l1_.cache().data(index, way);
  data = {};
  if (ShireObserver* observer = core_.shire.observer) {
    observer->stored(site, canonical(line, core_.shire.id), kWholeLine, {&data, Copy::l1}, time);
  }
}

Packet& CacheOpUnit::send_onward(Request request, uint64_t line, Level level, unsigned thread, unsigned id,
                                 Cycle time) {
  Packet& packet = core_.shire.new_packet(request, Client::cache_operation, canonical(line, core_.shire.id));
  packet.level = level;
  packet.tag = 2 * thread + id;
  core_.send(packet, time);
  ++onward_[thread][id].pending;
  ++outstanding_;
  return packet;
}

void CacheOpUnit::receive(const Packet& reply, Cycle now) {
  Onward& onward = onward_[reply.tag / 2][reply.tag % 2];
  --onward.pending;
  if (in_esrs(reply.address)) {  // the firmware's answer
    std::memcpy(&core_.harts[reply.tag / 2].state.x[kA0], reply.data.at(reply.address), sizeof(uint64_t));
  }
  onward.done_at = now + config().reply_cycles;
  --outstanding_;
  if (free_at_ == kNever && next_at_ == kNever) next_at_ = now + 1;
}

Cycle CacheOpUnit::clean_way(unsigned index, unsigned way, isa::Csr operation, Level level, unsigned thread,
                             Cycle time) {
  L1Cache::Set& set = l1_.cache().set(index);
  const uint64_t line = set.lines[way];
  if (line == kNoLine || level == Level::l1) return time + config().absent_line_cycles;
  const bool dirty = isa::bit(set.dirty, way);
  if (dirty) l1_.write_back(index, way, time + core_.shire.config.l1.write_back_cycles);
  if (operation == isa::kEvictVa) set.invalidate(way);
  time += dirty ? config().dirty_line_cycles : config().clean_line_cycles;
  if (in_scratchpad(line) ? dirty && in_far_scratchpad(line) : level > Level::l2) {
    send_onward(operation == isa::kEvictVa ? Request::evict : Request::flush, line, level, thread, 0, time);
  }
  return time;
}

Cycle CacheOpUnit::clean_all(Level level, unsigned thread, Cycle time) {
  for (unsigned index = 0; index < l1_.cache().sets(); ++index) {
    for (unsigned way = 0; way < kWays; ++way)
      time = clean_way(index, way, isa::kEvictVa, level, thread, time);
  }
  return time;
}

}  // namespace etsim::soc
