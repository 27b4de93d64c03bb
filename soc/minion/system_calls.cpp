// The firmware's answers to `ecall`. It has the minion to itself meanwhile.
#include "soc/minion/minion.hpp"

namespace etsim::soc {

void Minion::issue_system_call(Hart& hart, const isa::Instruction& in, Cycle now) {
  ShireContext& shire = core_.shire;
  isa::HartState& state = hart.state;
  if (hart.drained_at > now) return stall(hart, hart.drained_at);
  if (state.x[kA0] == kReturn) {
    shire.log.count(in);
    ++hart.retired;
    shire.log.returned(state);
    shire.last_return = std::max(shire.last_return, now + 1);
    return stop(hart, now);
  }
  Hart& sibling = core_.harts[state.thread() ^ 1];
  if (!l1_.idle() || cache_ops_.free_at() > now) {
    core_.hold(sibling, now + kPipelineCycles);
    return stall(hart, now + 1);
  }
  const Cycle end = serve_system_call(hart, now + shire.config.core.system_call_cycles);
  shire.log.count(in);
  ++hart.retired;
  hart.loop.note_effect();
  core_.hold(sibling, end);
  state.pc += in.length;
  const bool awaits_replies = cache_ops_.done_at(state.thread()) == kNever;
  if (awaits_replies) hart.blocked = Hart::Blocked::on_system_call;
  core_.hold(hart, end);
  replay(hart, awaits_replies ? kNever : end, now);
}

Cycle Minion::serve_system_call(Hart& hart, Cycle start) {
  using isa::bits;
  isa::HartState& state = hart.state;
  ShireContext& shire = core_.shire;
  L1Cache& cache = l1_.cache();
  const unsigned thread = state.thread();
  const uint64_t call = state.x[kA0];
  const uint64_t argument = state.x[kA1];
  Cycle time = start;
  int64_t result = 0;
  switch (call) {
    case kEvictBySetAndWay:
    case kFlushBySetAndWay:
      for (unsigned line = 0; line <= (argument & 15); ++line) {
        if (isa::bit(argument, 63) && !isa::bit(state.tensor_mask, line)) continue;
        const unsigned position = bits(argument, 7, 6) * cache.sets() + bits(argument, 17, 14) + line;
        time = cache_ops_.clean_way(position % cache.sets(), position / cache.sets() % kWays,
                                    call == kEvictBySetAndWay ? isa::kEvictVa : isa::kFlushVa,
                                    static_cast<Level>(bits(argument, 59, 58)), thread, time);
      }
      break;
    case kLockWay: {
      const uint64_t line = line_of(bits(argument, 39, 0));
      const unsigned index = cache.index_of(thread, line);
      const unsigned way = bits(argument, 56, 55);
      const L1Cache::Set& set = cache.set(index);
      if (!shire.memory.is_memory(line, shire.id)) {
        shire.command_fault(state, state.pc, line);
      } else if (isa::bit(set.locked, way) || (set.way_holding(line) & ~(1U << way)) != 0) {
        shire.drop_command(state, state.pc, isa::kLockFailed);
      } else {
        cache_ops_.lock_way({state.pc, state.id}, index, way, line, time++);
      }
      break;
    }
    case kUnlockWay:
      cache.set(bits(argument, 9, 6) % cache.sets()).locked &= ~(1U << bits(argument, 56, 55));
      break;
    case kInvalidateInstructions:
      if (isa::bit(argument, 0)) instructions_.invalidate();
      break;
    case kEvictL1: time = cache_ops_.clean_all(static_cast<Level>(state.x[kA2] & 3), thread, time); break;
    case kEvictL1AndL2:
      time = cache_ops_.clean_all(Level::l2, thread, time);
      cache_ops_.send_onward(Request::evict_whole_l2, kDramBase, Level::l3, thread, 0, time);
      break;
    case kFlushL3:
      cache_ops_.send_onward(Request::flush_l3_slice, kDramBase, Level::dram, thread, 0, time);
      break;
    case kSetL1Mode: {
      const L1Mode mode = core_.cache_control.mode;
      core_.cache_control.set_mode(argument != 0, state.x[kA2] != 0);
      if (mode != core_.cache_control.mode) time = cache_ops_.clean_all(Level::l2, thread, time);
      change_l1_mode(mode);
      break;
    }
    case kBankOperation:
    case kSampleCacheCounter:
      shire.log.read_a_counter |= call == kSampleCacheCounter;
      result = -1;
      if (const std::optional<ShireRegister> target = bank_register_of(state, shire.id)) {
        cache_ops_.send_onward(Request::read_register, target->address(), Level::l2, thread, 0, time)
            .operand = state.x[kA3];
      }
      break;
    case kSampleMemoryCounter:
      shire.log.read_a_counter = true;
      if (const uint64_t counter = state.x[kA2]; argument < kMemoryShires) {
        result = counter >= kSampledCounters ? -1
                 : counter == kSampledCycles ? shire.cycles_before_launch + time
                                             : (*shire.dram_accesses)[argument][counter - kSampledReads];
      }
      break;
    default: result = -1;
  }
  state.x[kA0] = result;
  return time;
}

}  // namespace etsim::soc
