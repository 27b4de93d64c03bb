// Gathers and scatters: one lane a cycle, active or not, while neither hart issues.
#include "soc/minion/load_store_unit.hpp"

namespace etsim::soc {
namespace {

bool loads(const isa::Instruction& in) { return in.memory.direction != isa::Direction::store; }

}  // namespace

void LoadStoreUnit::start_gather(Hart& hart, const isa::Instruction& in, Cycle now, Cycle horizon) {
  if (!loads(in)) hart.loop.note_effect();
  const bool settled = writing_ == 0 && gather_hits_at_once(hart, in, now);
  gather_ = {&in,
             hart.state.pc,
             now + kFirstLane,
             static_cast<uint8_t>(hart.state.thread()),
             std::exchange(hart.state.gather_progress, 0),
             settled ? uint8_t{0} : hart.state.m[0]};
  core_.gather_end = kNever;
  step_gather(horizon);
}

// A plain gather whose lanes all lie in one line that is there reads them now, and then only takes its time.
bool LoadStoreUnit::gather_hits_at_once(Hart& hart, const isa::Instruction& in, Cycle now) {
  isa::HartState& state = hart.state;
  if (in.unit != isa::Unit::gather || !loads(in) || in.memory.scope != isa::Scope::cached ||
      state.m[0] != isa::kAllLanes || state.gather_progress != 0) {
    return false;
  }
  const uint64_t line = line_of(isa::target_of_lane(state, in, 0).address);
  const isa::Vector indices = state.f[in.rs1];
  const unsigned index = cache_.index_of(state.thread(), line);
  L1Cache::Set& set = cache_.set(index);
  const unsigned usable = set.way_holding(line) & ~set.handled;
  if (usable == 0 ||
      !isa::gather_from_line(state, in, line, cache_.data(index, std::countr_zero(usable)).at(0))) {
    return false;
  }
  set.recency.touch(std::countr_zero(usable));
  core_.shire.log.counters[Counter::l1_accesses] += isa::kLanes;
  for (unsigned lane = 0; core_.shire.observer != nullptr && lane < isa::kLanes; ++lane) {
    observe(hart, state.pc, state.x[in.rs2] + static_cast<int32_t>(indices[lane]), (1U << in.span_bytes) - 1,
            false, cache_.data(index, std::countr_zero(usable)), now);
  }
  return true;
}

void LoadStoreUnit::step_gather(Cycle horizon) {
  const isa::Instruction& in = *gather_.in;
  Hart& hart = core_.harts[gather_.thread];
  Cycle& now = gather_.next_at;
  while (gather_.lane < isa::kLanes) {
    const Cycle stop = std::min(horizon, replay_at_);
    if (now >= stop) return;
    const Timeline taken = core_.l1_taken >> (now - core_.base);
    const Cycle start = (taken & 1) != 0 ? now + 1 : room_at(now);
    if (start != now) {
      now = start;
      continue;
    }
    unsigned lanes = 1;
    if (isa::bit(gather_.active, gather_.lane)) {
      const isa::Target target = isa::target_of_lane(hart.state, in, gather_.lane);
      const bool hit =
          in.memory.scope == isa::Scope::cached &&
          (loads(in) ? try_hit<false>(hart, in, target, now) : try_hit<true>(hart, in, target, now));
      if (!hit) issue_slowly(hart, in, target, gather_.pc, now);
    } else {
      if (gather_.active == 0 && has_ample_room()) {
        lanes = std::min(
            {isa::kLanes - gather_.lane, stop - now, static_cast<unsigned>(std::countr_zero(taken))});
      }
      core_.l1_passes |= core_.at(now + lanes) - core_.at(now);
    }
    core_.lane_passes |= core_.l1_passes & (core_.at(now + lanes) - core_.at(now));
    gather_.lane += lanes;
    now += lanes;
    gather_.last_lane_at = now - 1;
  }
  end_gather(hart, in, now - 1);
}

void LoadStoreUnit::end_gather(Hart& hart, const isa::Instruction& in, Cycle last_lane) {
  if (loads(in)) {
    note_load(hart, in, last_lane);
    hart.late &=
        hart.missing | ~(uint64_t{1} << in.result);  // the wake-up for an earlier lane has come and gone
  }
  hart.lanes_drained_at = last_lane + kPipelineCycles;
  hart.accesses_end = std::max(hart.accesses_end, hart.lanes_drained_at);
  // If the hart has moved on, its next instruction was judged before this result had a time.
  if (hart.state.pc != gather_.pc) core_.beware_until(hart.lanes_drained_at);
  core_.gather_end = 0;
  gather_ = {};
  for (Hart& each : core_.harts) core_.hold(each, last_lane + 1);
  core_.unblock(last_lane + 1);
}

}  // namespace etsim::soc
