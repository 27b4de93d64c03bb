// Gives each of a hart's cycles its cause. The pipeline keeps no record of that, so it is worked out here.
#include "soc/minion/minion.hpp"

namespace etsim::soc {
namespace {

Cause cause_of_replay(const Hart& hart) {
  const isa::Instruction& in = *hart.next;
  const isa::CsrInfo* csr = in.unit == isa::Unit::csr ? isa::find_csr(in.immediate) : nullptr;
  switch (csr != nullptr ? csr->kind : isa::CsrKind::hart) {
    case isa::CsrKind::barrier:
    case isa::CsrKind::credit:
    case isa::CsrKind::stall: return Cause::barrier;
    case isa::CsrKind::cache_operation: return Cause::cache_operation;
    case isa::CsrKind::tensor: return in.immediate == isa::kTensorLoad ? Cause::tensor_load : Cause::tensor;
    case isa::CsrKind::wait: {
      const auto wait = static_cast<isa::Wait>(isa::csr_value(hart.state, in) & 15);
      if (wait < isa::Wait::prefetch0) return Cause::tensor_load;
      return wait <= isa::Wait::cache_operations ? Cause::cache_operation : Cause::tensor;
    }
    default: return Cause::busy_unit;
  }
}

}  // namespace

void Minion::account(Hart& hart, Cycle until) {
  Account& account = accounts_[hart.state.thread()];
  const auto spend = [&](Cause cause, Cycle end) {
    end = std::min(end, until);
    if (end <= account.until) return;
    if (hart.was_atomic && (cause == Cause::miss_l2 || cause == Cause::replay_queue)) cause = Cause::atomic;
    if (cause == Cause::miss_l2 && hart.served_by > Level::l2) {
      cause = hart.served_by == Level::l3 ? Cause::miss_l3 : Cause::miss_dram;
    }
    core_.shire.observer->stalled({hart.state.pc, hart.state.id}, cause, std::exchange(account.until, end),
                                  end);
  };
  if (!hart.running) return spend(Cause::finished, until);
  spend(account.before_fetch, hart.fetched_at);
  spend(account.after_fetch, hart.ready_at);
  // A hart that has been woken still has to get back into the scheduler.
  if (until - core_.base < 64 && account.until - core_.base < 64) {
    spend(account.after_fetch, core_.first_free(hart.asleep, account.until));
  }
  spend(Cause::sibling, until);
}

Cause Minion::cause_of_stall(const Hart& hart, const isa::Instruction& in, Cycle now) const {
  const uint64_t late = in.registers & hart.late;
  const bool multiplying = multiplier_.thread == hart.state.thread() && multiplier_.free_at > now &&
                           multiplier_.result != isa::kNoResultSlot;
  // With no access outstanding, a fence only waits for the pipeline to drain.
  if (late == isa::kObeysFence && hart.open_accesses == 0) return Cause::dependency;
  if (late != 0)
    return multiplying && late == uint64_t{1} << multiplier_.result ? Cause::dependency : Cause::miss_l2;
  if (in.has(isa::kUsesVectorUnit) && core_.vector_free_at > now) return Cause::tensor;
  if ((in.has(isa::kUsesL1) || l1_.gathering()) && l1_.room_at(now) != now) return Cause::replay_queue;
  const bool overwrites =
      in.has(isa::kWritesFloat) && (hart.float_writes[in.rd].forbidden_from(now) & 1) != 0;
  const bool awaits_operand =
      std::ranges::any_of(in.waits, [&](uint8_t slot) { return hart.ready[slot] > now; });
  return overwrites || awaits_operand ? Cause::dependency : Cause::busy_unit;
}

void Minion::note_attempt(Hart& hart, const isa::Instruction& in, uint64_t pc, bool issued, Cycle now) {
  Account& account = accounts_[hart.state.thread()];
  if (!issued) {
    if (hart.fetched_at > now) account.before_fetch = cause_of_replay(hart);
    // Until it can issue again, a hart that has only just been woken is still paying for its miss.
    const bool waking = isa::bit(hart.asleep, now - core_.base) && (in.registers & hart.late) == 0;
    if (!waking) account.after_fetch = cause_of_stall(hart, in, now);
    return;
  }
  core_.shire.observer->issued(hart.state, in, pc, now);
  account.until = now + 1;
  account.before_fetch = in.unit == isa::Unit::system_call ? Cause::firmware : Cause::fetch;
  account.after_fetch = hart.held_until > now + 1 ? Cause::busy_unit : Cause::dependency;
  if (in.unit == isa::Unit::csr && in.immediate == isa::kFlb) account.after_fetch = Cause::barrier;
}

void Minion::end_observation(Cycle end) {
  for (Hart& hart : core_.harts) {
    account(hart, end);
    core_.shire.observer->hart_ended(hart.state, !hart.running);
  }
}

}  // namespace etsim::soc
