// Issue: which hart has the cycle, what holds its instruction up, and what the instruction holds up in turn.
#include "soc/minion/minion.hpp"

namespace etsim::soc {
namespace {

using isa::Instruction;
using isa::Unit;

Cycle operands_time(const Hart& hart, const Instruction& in) {
  return std::max(std::max(hart.ready[in.waits[0]], hart.ready[in.waits[1]]),
                  std::max(hart.ready[in.waits[2]], hart.ready[in.waits[3]]));
}

// An instruction that may sleep has to be looked at as soon as it is there.
[[gnu::always_inline]] inline Cycle first_attempt_time(const Hart& hart, Cycle earliest) {
  const Instruction& in = *hart.next;
  return (in.registers & hart.late) != 0 ? earliest : std::max(earliest, operands_time(hart, in));
}

// Of the registers that are late in this cycle, the kind to sleep on.
Sleep sleep_reason(const Hart& hart, uint64_t registers, Cycle now) {
  for (uint64_t rest = registers & hart.late & ~isa::kObeysFence; rest != 0; rest &= rest - 1) {
    const unsigned slot = std::countr_zero(rest);
    if (isa::bit(hart.missing, slot) == (hart.ready[slot] <= now)) {
      return slot < isa::kFloatSlots ? Sleep::integer_result : Sleep::float_result;
    }
  }
  return Sleep::awake;
}

}  // namespace

Minion::Minion(ShireContext& shire, InstructionCache& instructions, unsigned number,
               std::span<const Arena::Pointer<Minion>> neighbourhood)
    : instructions_(instructions),
      core_(shire, number),
      l1_(core_),
      cache_ops_(core_, l1_),
      neighbourhood_(neighbourhood) {
  reset();
}

void Minion::reset() {
  event_at_ = rare_event_at_ = last_fetch_ = kNever;
  link_free_at_ = transcendentals_end_ = barrier_free_at_ = 0;
  inbox_ = nullptr;
  multiplier_ = {};
  accounts_ = {};
  core_.reset();
  l1_.reset();
  cache_ops_.reset();
  tensor_.reset();
}

void Minion::start(const Launch& launch) {
  for (unsigned thread = 0; thread < kHartsPerMinion; ++thread) {
    Hart& hart = core_.harts[thread];
    start_hart(hart.state, core_.shire.id * kHartsPerShire + core_.minion * kHartsPerMinion + thread,
               core_.shire.memory, launch);
    hart.running = hart.refetching = true;
    hart.next = &core_.shire.program->at(launch.entry);
    hart.fetch.start(launch.entry, core_.shire.config.placement.code_bytes, kSecondHartStart * thread);
  }
  schedule_events();
}

void Minion::prefetch_control() const {
  prefetch_bytes<kLineBytes>(this);
  prefetch_bytes<sizeof(Core) - sizeof(Core::harts)>(&core_);
  for (const Hart& hart : core_.harts) prefetch_bytes<offsetof(Hart, ready)>(&hart);
  l1_.prefetch_control();
}

void Minion::prefetch_data() const {
  constexpr size_t kCommonRegisters = 16;
  prefetch_bytes<sizeof(Packet)>(inbox_);
  for (const Hart& hart : core_.harts) {
    if (!hart.running) continue;
    prefetch_bytes<offsetof(Hart, state) - offsetof(Hart, ready) + offsetof(isa::HartState, f) +
                   kCommonRegisters * isa::kVectorBytes>(&hart.ready);
  }
  l1_.prefetch_data();
}

void Minion::stall(Hart& hart, Cycle until) {
  hart.ready_at = until;
  if (until == kNever) hart.blocked = Hart::Blocked::on_unit;
}

void Minion::stop(Hart& hart, Cycle now) {
  hart.running = false;
  hart.ready_at = hart.fetched_at = kNever;
  hart.empty |= core_.from(now + kPipelineCycles);
  core_.bids_changed = true;
}

// Finds out when the next instruction reaches the decode stage. Until then the hart does not bid.
void Minion::fetch_next(Hart& hart, Cycle now) {
  Cycle arrival = now + 1;  // an address with no code traps without being fetched
  if (hart.next->unit != Unit::unfetchable) {
    arrival = hart.fetch.decode_time(fetch_port(now), hart.state.pc + hart.next->length - 1);
  }
  hart.refetching = arrival == kNever;
  if (arrival >= hart.slept_from) hart.queued = 0;
  if (hart.refetching) schedule_events();
  hart.fetched_at = std::max({arrival, hart.resume_at, now + 1});
  hart.empty &= ~core_.from(hart.fetched_at);
  core_.bids_changed = true;
  if (hart.sleep == Sleep::awake) hart.ready_at = first_attempt_time(hart, hart.fetched_at);
}

void Minion::refetch(Hart& hart, Cycle request, Cycle now) {
  hart.fetch.redirect(fetch_port(now), hart.state.pc, request);
  hart.next = &core_.shire.program->at(hart.state.pc);
  hart.empty |= core_.from(request);
  hart.queued = 0;
  hart.wants_multiplier = false;
  hart.turns_lost = 0;
  fetch_next(hart, now);
}

// The instruction goes down the pipeline, is cancelled at its end, and is fetched again.
void Minion::replay(Hart& hart, Cycle resume_at, Cycle now) {
  hart.resume_at = resume_at;
  refetch(hart, now + kPipelineCycles, now);
}

[[gnu::always_inline]] inline void Minion::retire(Hart& hart, const Instruction& in, Cycle now) {
  core_.shire.log.count(in);
  ++hart.retired;
  hart.drained_at = now + kPipelineCycles;
}

// The instructions behind the one that has issued move up once the hart is awake.
inline void Minion::drain_buffers(Hart& hart, uint64_t read_address, Cycle now) {
  hart.fetch.drain_to(fetch_port(now), read_address, core_.first_free(hart.asleep, now + 2) - 1);
}

// False if the next instruction has yet to arrive.
bool Minion::tend_fetch(Hart& hart, uint64_t read_address, Cycle now) {
  drain_buffers(hart, read_address, now);
  hart.fetch.note_arrivals(hart.asleep >> (now - core_.base) == 0 ? now + 1 : 0);
  if (hart.fetch.has_arrived(hart.state.pc + hart.next->length - 1)) return true;
  hart.empty |= core_.from(now + 2);
  fetch_next(hart, now);
  return false;
}

[[gnu::always_inline]] inline void Minion::step_over(Hart& hart, const Instruction& in, Cycle now,
                                                     Cycle next_issue) {
  retire(hart, in, now);
  const uint64_t read_address = hart.state.pc + in.fetch_lead;
  hart.state.pc += in.length;
  hart.next = &isa::Program::after(in);
  if (read_address < hart.fetch.attention_from() || tend_fetch(hart, read_address, now)) {
    hart.ready_at = first_attempt_time(hart, next_issue);
  }
}

// The instructions behind a taken branch reach the decode stage, and a hazard there puts the hart to sleep.
void Minion::follow_wrong_path(Hart& hart, const Instruction& branch, Cycle now) {
  const Instruction* in = &isa::Program::after(branch);
  for (Cycle time = now + 1; time < now + kRedirectCycles && in->unit != Unit::unfetchable; ++time) {
    if (core_.owner(time) != hart.state.thread()) continue;
    if (const Sleep reason = sleep_reason(hart, in->registers, time); reason != Sleep::awake) {
      return core_.fall_asleep(hart, reason, time);
    }
    if (operands_time(hart, *in) <= time) in = &isa::Program::after(*in);
  }
}

void Minion::jump(Hart& hart, const Instruction& in, uint64_t pc, Cycle now) {
  retire(hart, in, now);
  drain_buffers(hart, pc + in.fetch_lead, now);
  core_.shire.count(Counter::taken_branches);
  hart.loop.note_jump(hart.state);
  if (hart.late > isa::kObeysFence) follow_wrong_path(hart, in, now);
  refetch(hart, now + kRedirectCycles, now);
}

// The hazards that a hart sleeps on.
bool Minion::waits_for_long_result(Hart& hart, const Instruction& in, Cycle now) {
  if (const Sleep reason = sleep_reason(hart, in.registers, now); reason != Sleep::awake) {
    core_.fall_asleep(hart, reason, now);
    return true;
  }
  if ((in.registers & hart.late & isa::kObeysFence) != 0 &&
      (hart.open_accesses != 0 || hart.accesses_end > now)) {
    core_.fall_asleep(hart, Sleep::fence, now);
    if (hart.open_accesses == 0) core_.wake(hart, hart.accesses_end);
    return true;
  }
  hart.late &= ~in.registers | hart.missing;
  hart.ready_at = (in.registers & hart.missing) != 0 ? now + 1 : operands_time(hart, in);
  return hart.ready_at > now;
}

bool Minion::meets_rare_hazard(Hart& hart, const Instruction& in, Cycle now) {
  Cycle start = std::max({core_.gather_end, hart.held_until, operands_time(hart, in)});
  if (in.has(isa::kUsesVectorUnit)) {
    start = std::max(start, core_.vector_free_at);
    if (core_.float_inserts >> (now - core_.base) != 0) {
      // The turns that it loses are counted one by one.
      if ((core_.float_inserts & core_.at(now)) != 0) {
        lose_turn(hart, now);
        return true;
      }
      start = std::min(start, now + 1);
    }
  }
  if (in.has(isa::kUsesIntegerPort)) {
    const Timeline late = core_.float_to_int;
    const Timeline taken = late << 2 | late << 4 | (in.has(isa::kUsesVectorUnit) ? 0 : late << 1 | late << 3);
    start = std::max(start, core_.first_free(taken, now));
  }
  if (start > now) {
    stall(hart, start);
    return true;
  }
  if (!in.has(isa::kUsesIntegerPort) || (core_.integer_replays & core_.at(now)) == 0) return false;
  if (!in.has(isa::kUsesL1) || !waits_for_l1(hart, in, now))
    replay(hart, 0, now);  // a replayed load has its port
  return true;
}

[[gnu::always_inline]] inline bool Minion::waits_for_l1(Hart& hart, const Instruction& in, Cycle now) {
  Cycle start = std::max(l1_.room_at(now), core_.first_free(core_.l1_taken, now));
  if (in.has(isa::kWritesFloat)) {
    start = std::max(start, std::max(hart.ready[in.result], hart.float_writes[in.rd].last + kPipelineCycles));
  }
  if (start <= now && !l1_.has_ample_room() && l1_.last_entry_is_claimed(now)) start = now + 1;
  if (start <= now) {
    hart.wants_l1_from = kNever;
    return false;
  }
  hart.wants_l1_from = std::min(hart.wants_l1_from, now);
  stall(hart, start);
  return true;
}

// False if the minion has to wait for its turn at the shire's barriers.
[[gnu::always_inline]] inline bool Minion::attempt(Hart& hart, Cycle now, bool& may_use_barrier) {
  const Instruction& in = *hart.next;
  const Timeline asleep = hart.asleep >> (now - core_.base);
  if ((asleep & 1) != 0 && hart.queued == 0) {
    hart.ready_at = now + std::countr_one(asleep);
    return true;
  }
  if ((in.registers & hart.late) != 0 && waits_for_long_result(hart, in, now)) return true;
  if (now < std::max(core_.rare_hazards_end, core_.vector_free_at | core_.gather_end) &&
      meets_rare_hazard(hart, in, now))
    return true;

  const Config::Core& config = core_.shire.config.core;
  Cycle next_issue = now + 1;
  switch (in.unit) {
    case Unit::alu:
      in.execute(hart.state, in);
      core_.integer_writes |= core_.at(now);
      break;
    case Unit::branch:
      if (const uint64_t pc = hart.state.pc; in.execute(hart.state, in) == isa::Outcome::jumped) {
        jump(hart, in, pc, now);
        return true;
      }
      break;
    case Unit::float_short:
      if (waits_to_overwrite(hart, in, now) || !execute(hart, in)) return true;
      hart.ready[in.result] = std::max(hart.ready[in.result], now + config.short_float_cycles);
      hart.float_writes[in.rd].add(now, 0);
      break;
    case Unit::float_long:
      if (waits_to_overwrite(hart, in, now) || !execute(hart, in)) return true;
      hart.ready[in.result] = now + config.float_cycles;
      hart.float_writes[in.rd].add(now, FloatWrites::between(kLoadCycles, config.float_cycles));
      break;
    case Unit::load:
      if (waits_for_l1(hart, in, now)) return true;
      if (!l1_.issue<false>(hart, in, now)) event_at_ = std::min(event_at_, l1_.next_event());
      break;
    case Unit::store:
      if (waits_for_l1(hart, in, now)) return true;
      if (!l1_.issue<true>(hart, in, now)) event_at_ = std::min(event_at_, l1_.next_event());
      break;
    case Unit::bypass:
      if (in.memory.shape != isa::Shape::lanes) {
        if (waits_for_l1(hart, in, now)) return true;
        l1_.issue_slowly(hart, in, isa::target_of(hart.state, in), hart.state.pc, now);
        event_at_ = std::min(event_at_, l1_.next_event());
        break;
      }
      [[fallthrough]];
    case Unit::gather:
      if (!issue_gather(hart, in, now)) return true;
      next_issue = std::max(next_issue, hart.held_until);
      break;
    default: {
      if (in.unit == Unit::csr && in.immediate == isa::kFlb && !std::exchange(may_use_barrier, false))
        return false;
      const bool issued = issue_rare(hart, in, now);
      schedule_events();
      if (!issued) return true;
    }
  }
  if (asleep != 0 && hart.queued != 0) --hart.queued;
  hart.turns_lost = 0;
  step_over(hart, in, now, next_issue);
  return true;
}

bool Minion::issue_gather(Hart& hart, const Instruction& in, Cycle now) {
  if (waits_for_l1(hart, in, now)) return false;
  if (transcendentals_end_ > now) {
    lose_turn(hart, now);
    return false;
  }
  l1_.start_gather(hart, in, now, std::min(event_at_, window_end_));
  event_at_ = std::min(event_at_, l1_.next_event());
  return true;
}

inline void Minion::receive(Packet& packet, Cycle now) {
  switch (packet.client) {
    case Client::miss_handler:
    case Client::bypass: l1_.receive(packet, now); break;
    case Client::cache_operation: cache_ops_.receive(packet, now); break;
    case Client::credit: isa::add_credit(core_.harts[packet.tag / 2].state, packet.tag % 2); break;
    default: tensor().receive(packet, now);
  }
  if (packet.client > Client::bypass) rare_event_at_ = now;  // a hart may have been waiting for it
  link_free_at_ =
      now + (packet.request == Request::read && packet.client != Client::bypass ? kLineOnLink : 1);
  core_.shire.packets.release(packet);
}

void Minion::resume_fetching(Cycle time) {
  for (Hart& hart : core_.harts) hart.fetch.resume(time);
  schedule_events();
}

void Minion::schedule_events() {
  rare_event_at_ = std::min(cache_ops_.next_event(), multiplier_.event_at);
  for (const Hart& hart : core_.harts) {
    if (hart.refetching) rare_event_at_ = std::min(rare_event_at_, hart.fetch.retry_time());
  }
  event_at_ = std::min(rare_event_at_, l1_.next_event());
  if (inbox_ != nullptr) event_at_ = std::min(event_at_, std::max(inbox_->time, link_free_at_));
}

void Minion::handle_events(Cycle now) {
  if (inbox_ != nullptr && std::max(inbox_->time, link_free_at_) <= now) {
    receive(*std::exchange(inbox_, inbox_->next), now);
  }
  if (rare_event_at_ <= now) handle_rare_events(now);
  const Cycle reply_at = inbox_ != nullptr ? std::max(inbox_->time, link_free_at_) : kNever;
  const Cycle horizon = std::min(reply_at, rare_event_at_);
  if (l1_.next_event() < std::min(horizon, window_end_)) l1_.run(now, std::min(horizon, window_end_));
  event_at_ = std::min(horizon, l1_.next_event());
}

void Minion::handle_rare_events(Cycle now) {
  if (cache_ops_.next_event() <= now) cache_ops_.step(now);
  if (multiplier_.event_at <= now) finish_multiply(now);
  for (Hart& hart : core_.harts) {
    if (hart.refetching && hart.fetch.retry_time() <= now) fetch_next(hart, now);
  }
  poll_replays(now);
  schedule_events();
}

void Minion::run(Cycle window_start, Cycle window_end, bool first_at_barrier) {
  require_not_past(next_time(), window_start);
  core_.move_base(window_start);
  window_end_ = window_end;
  core_.shire.observer != nullptr ? run_until<true>(window_end, first_at_barrier)
                                  : run_until<false>(window_end, first_at_barrier);
}

template <bool Observed>
[[gnu::always_inline]] inline bool Minion::take_turn(Hart& hart, Cycle now, bool& may_use_barrier) {
  if constexpr (!Observed) return attempt(hart, now, may_use_barrier);
  const Instruction& in = *hart.next;
  const uint64_t pc = hart.state.pc;
  const uint64_t retired = hart.retired;
  account(hart, now);
  if (now >= core_.gather_end) core_.shire.observer->reached(hart.state, in, now);
  if (!attempt(hart, now, may_use_barrier)) return false;
  note_attempt(hart, in, pc, hart.retired != retired, now);
  return true;
}

template <bool Observed>
void Minion::run_until(Cycle window_end, bool first_at_barrier) {
  const auto first_turn = [this](const Hart& hart, Timeline turns) {
    return hart.ready_at + std::countr_zero(turns >> (hart.ready_at - core_.base) % 64);
  };
  Cycle now = 0;
  for (;;) {
    core_.assign_turns();
    const Cycle first = first_turn(core_.harts[0], ~core_.second_hart_turns);
    const Cycle second = first_turn(core_.harts[1], core_.second_hart_turns);
    now = std::min(std::min(first, second), window_end);
    if (event_at_ <= now && event_at_ < window_end) {
      handle_events(event_at_);
      continue;
    }
    if (now == window_end) break;
    // Two copies, so that the host can guess the hart and start on its instruction before the times are
    // known.
    const bool goes_on = second < first ? take_turn<Observed>(core_.harts[1], now, first_at_barrier)
                                        : take_turn<Observed>(core_.harts[0], now, first_at_barrier);
    if (!goes_on) break;
  }
  for (Hart& hart : core_.harts) {
    if (Observed && hart.ready_at < now) account(hart, now);
    hart.ready_at = std::max(hart.ready_at, now);
  }
}

}  // namespace etsim::soc
