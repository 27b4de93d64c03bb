// Gathers and scatters: one lane a cycle, active or not, while neither hart issues.
#include "soc/minion/load_store_unit.hpp"

namespace etsim::soc {
namespace {

constexpr Cycle kFirstLane = 2;  // the indices are read first
constexpr Cycle kLastLane = kFirstLane + isa::kLanes - 1;

bool loads(const isa::Instruction& in) { return in.memory.direction != isa::Direction::store; }

}  // namespace

void LoadStoreUnit::start_gather(Hart& hart, const isa::Instruction& in, Cycle now, Cycle horizon) {
  if (!loads(in)) hart.loop.note_effect();
  const bool undisturbed = now + kLastLane < horizon && core_.l1_taken >> (now - core_.base) == 0 &&
                           queued_ + kLoadCycles <= capacity_ && writing_ == 0;
  if (undisturbed && core_.shire.observer == nullptr && gather_hits_at_once(hart, in, now))
    return end_gather(hart, in, now + kLastLane);

  gather_ = {&in,
             hart.state.pc,
             now + kFirstLane,
             static_cast<uint8_t>(hart.state.thread()),
             std::exchange(hart.state.gather_progress, 0),
             hart.state.m[0]};
  core_.gather_end = kNever;
  step_gather(horizon);
}

// A shortcut with the same outcome, for a plain gather whose lanes all lie in one line that is there.
bool LoadStoreUnit::gather_hits_at_once(Hart& hart, const isa::Instruction& in, Cycle now) {
  isa::HartState& state = hart.state;
  if (in.unit != isa::Unit::gather || !loads(in) || in.memory.scope != isa::Scope::cached ||
      state.m[0] != isa::kAllLanes || state.gather_progress != 0) {
    return false;
  }
  const uint64_t line = line_of(isa::target_of_lane(state, in, 0).address);
  const unsigned index = cache_.index_of(state.thread(), line);
  L1Cache::Set& set = cache_.set(index);
  const unsigned usable = set.way_holding(line) & ~set.handled;
  if (usable == 0 ||
      !isa::gather_from_line(state, in, line, cache_.data(index, std::countr_zero(usable)).at(0))) {
    return false;
  }
  set.recency.touch(std::countr_zero(usable));
  core_.shire.log.counters[Counter::l1_accesses] += isa::kLanes;
  core_.l1_passes |= isa::kAllLanes * core_.at(now + kFirstLane);
  note_pass(hart, false, now + kLastLane);
  return true;
}

void LoadStoreUnit::step_gather(Cycle horizon) {
  const isa::Instruction& in = *gather_.in;
  Hart& hart = core_.harts[gather_.thread];
  for (Cycle& now = gather_.next_at; now < horizon && now < replay_at_; ++now) {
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
          (loads(in) ? try_hit<false>(hart, in, target, now) : try_hit<true>(hart, in, target, now));
      if (!hit) issue_slowly(hart, in, target, gather_.pc, now);
    }
    gather_.last_lane_at = now;
    if (++gather_.lane < isa::kLanes) continue;
    core_.gather_end = 0;
    core_.beware_until(now +
                       kPipelineCycles);  // the next instruction was judged before this result had a time
    end_gather(hart, in, now);
    gather_ = {};
    return;
  }
}

void LoadStoreUnit::end_gather(Hart& hart, const isa::Instruction& in, Cycle last_lane) {
  if (loads(in)) {
    note_load(hart, in, last_lane);
    hart.late &=
        hart.missing | ~(uint64_t{1} << in.result);  // the wake-up for an earlier lane has come and gone
  }
  hart.drained_at = last_lane + kPipelineCycles;
  for (Hart& each : core_.harts) core_.hold(each, last_lane + 1);
  core_.unblock(last_lane + 1);
}

}  // namespace etsim::soc
