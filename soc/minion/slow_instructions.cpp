// Instructions that hold a shared unit or port beyond their own cycle.
#include "soc/minion/minion.hpp"

namespace etsim::soc {
namespace {

using isa::Instruction;
using isa::Unit;

constexpr uint8_t kTurnsLostLimit = 7;  // after this the other hart starts no more transcendentals

Cycle multiplier_cycles(const Config::Core& config, Unit unit) {
  switch (unit) {
    case Unit::multiply_word: return config.multiply_word_cycles;
    case Unit::multiply: return config.multiply_cycles;
    case Unit::multiply_high: return config.multiply_cycles + 1;
    case Unit::divide_word: return config.divide_word_cycles;
    default: return config.divide_cycles;
  }
}

}  // namespace

void Minion::trap(Hart& hart) {
  core_.shire.log.illegal_instruction(hart.state, *core_.shire.program);
  hart.ready_at = kNever;
}

void Minion::lose_turn(Hart& hart, Cycle now) {
  hart.turns_lost += hart.turns_lost < kTurnsLostLimit;
  hart.ready_at = now + 1;
}

// True if the hart goes on to the instruction that follows.
bool Minion::issue_rare(Hart& hart, const Instruction& in, Cycle now) {
  switch (in.unit) {
    case Unit::multiply_word:
    case Unit::multiply:
    case Unit::multiply_high:
    case Unit::divide_word:
    case Unit::divide: return issue_multiply(hart, in, now);
    case Unit::float_to_int:
      hart.ready[in.result] = now + core_.shire.config.core.float_to_int_cycles;
      core_.float_to_int |= core_.at(now);
      core_.beware_until(now + kPipelineCycles);
      core_.integer_writes |= core_.at(now + kLoadCycles);
      if (in.waits[1] == isa::kAnyMaskSlot) write_mask(hart, in, now);
      return execute(hart, in);
    case Unit::mask_logic:
    case Unit::mask_compare: write_mask(hart, in, now); return execute(hart, in);
    case Unit::reciprocal:
    case Unit::exponential:
    case Unit::logarithm: return issue_transcendental(hart, in, now);
    case Unit::fence: hart.late |= isa::kObeysFence; return true;
    case Unit::csr: return issue_csr(hart, in, now);
    case Unit::system_call: issue_system_call(hart, in, now); return false;
    default: trap(hart); return false;
  }
}

void Minion::write_mask(Hart& hart, const Instruction& in, Cycle now) {
  const Config::Core& config = core_.shire.config.core;
  const auto hold = [&](unsigned first, unsigned count, Cycle until) {
    for (unsigned slot = first; slot < first + count; ++slot)
      hart.ready[slot] = std::max(hart.ready[slot], until);
  };
  if (in.unit == Unit::float_to_int) return hold(isa::kMaskOverwriteSlots, 9, now + kPipelineCycles);
  const Cycle ready = now +
                      (in.unit == Unit::mask_compare ? config.float_to_int_cycles : config.mask_cycles) +
                      (in.result == isa::kAnyMaskSlot ? 1 : 0);
  in.result == isa::kAnyMaskSlot ? hold(isa::kMaskSlots, 8, ready) : hold(in.result, 1, ready);
  hold(isa::kAnyMaskSlot, 1, ready);
  if (in.unit != Unit::mask_compare) return;
  hold(isa::kMaskOverwriteSlots + in.rd, 1, ready);
  hold(isa::kAnyMaskOverwriteSlot, 1, ready);
}

// One unit serves both harts, in turn if both want it.
bool Minion::issue_multiply(Hart& hart, const Instruction& in, Cycle now) {
  const unsigned thread = hart.state.thread();
  const Hart& sibling = core_.harts[thread ^ 1];
  const bool yields =
      sibling.wants_multiplier && sibling.sleep == Sleep::awake && multiplier_.thread == thread;
  if (multiplier_.free_at > now || yields) {
    hart.wants_multiplier = true;
    stall(hart, std::max(multiplier_.free_at, now + 1));
    return false;
  }
  const Cycle end = now + multiplier_cycles(core_.shire.config.core, in.unit);
  multiplier_ = {end, end - kLoadCycles, static_cast<uint8_t>(thread), in.result};
  hart.wants_multiplier = false;
  if (in.result < isa::kFloatSlots) hart.await(in.result, now + kMultiplierScoreboarded);
  return execute(hart, in);
}

// The result waits for a cycle in which nothing else writes an integer register.
void Minion::finish_multiply(Cycle now) {
  multiplier_.free_at = now + kLoadCycles;
  if ((core_.integer_writes & core_.at(now - 1)) != 0) {
    multiplier_.event_at = now + 1;
    ++multiplier_.free_at;
    return;
  }
  multiplier_.event_at = kNever;
  if (Hart& hart = core_.harts[multiplier_.thread]; multiplier_.result < isa::kFloatSlots) {
    hart.expect(multiplier_.result, multiplier_.free_at);
  }
  for (Hart& hart : core_.harts) core_.announce(hart, Sleep::integer_result, multiplier_.free_at);
}

// It goes through the multiply-add unit three or four times, and each later pass takes an issue slot.
bool Minion::issue_transcendental(Hart& hart, const Instruction& in, Cycle now) {
  if (waits_to_overwrite(hart, in, now)) return false;
  const Hart& sibling = core_.harts[hart.state.thread() ^ 1];
  if (transcendentals_end_ + kLoadCycles <= now) hart.turns_lost = 0;
  if (sibling.turns_lost >= kTurnsLostLimit && isa::bit(sibling.bids(), now - core_.base)) {
    stall(hart, now + 1);
    return false;
  }
  const Cycle pass = core_.shire.config.core.float_cycles;
  const unsigned passes = in.unit == Unit::reciprocal ? 3 : 4;
  for (unsigned later = 1; later < passes; ++later) core_.float_inserts |= core_.at(now + later * pass);
  const Cycle last_pass_end = now + (passes - 1) * pass + 1;
  transcendentals_end_ = std::max(transcendentals_end_, last_pass_end + 1);
  core_.beware_until(last_pass_end);
  const auto lock = [&](unsigned number, Cycle until) {
    hart.ready[isa::kFloatSlots + number] = std::max(hart.ready[isa::kFloatSlots + number], until);
    hart.float_writes[number].add(now, FloatWrites::between(0, until - now));
  };
  if (in.unit != Unit::exponential) lock(in.rs1, last_pass_end);
  lock(in.rd, now + passes * pass);
  return execute(hart, in);
}

}  // namespace etsim::soc
