// CSR instructions: most start or await another unit, and are replayed while that unit is busy.
#include "soc/minion/minion.hpp"

namespace etsim::soc {
namespace {

using isa::CsrKind;
using isa::Instruction;
using isa::Wait;

// A write is judged at the end of the pipeline, and a replay comes three cycles after its unit is free.
constexpr Cycle kAcceptedEarly = kPipelineCycles - 1 + kSchedulerLag;
constexpr uint64_t kFloatRegisters = ~uint64_t{0} << isa::kFloatSlots;

}  // namespace

TensorUnit& Minion::tensor() {
  if (tensor_ == nullptr) tensor_ = std::make_unique<TensorUnit>(core_);
  return *tensor_;
}

Cycle Minion::csr_start_time(const Hart& hart, const Instruction& in, const isa::CsrInfo& csr) const {
  if (csr.runs_alone)
    return std::max({hart.drained_at, hart.lanes_drained_at, transcendentals_end_ + kLoadCycles});
  // The tensor unit works on registers that loads may still be filling.
  const bool uses_registers = csr.kind == CsrKind::tensor && in.immediate != isa::kTensorLoad;
  return uses_registers && (hart.missing & kFloatRegisters) != 0 ? kNever : 0;
}

// When the write would issue again if it were replayed; kNever while that is not known.
Cycle Minion::csr_free_at(const Hart& hart, const Instruction& in, const isa::CsrInfo& csr) const {
  if (!isa::writes_csr(in)) return 0;
  const uint64_t value = isa::csr_value(hart.state, in);
  const unsigned thread = hart.state.thread();
  switch (csr.kind) {
    case CsrKind::barrier: return barrier_free_at_;
    case CsrKind::credit: return hart.state.credits[value & 1] != 0 ? 0 : kNever;
    case CsrKind::stall: return kNever;
    case CsrKind::cache_operation: return cache_ops_.free_at();
    case CsrKind::tensor: return tensor_ != nullptr ? tensor_->free_at(csr.number, value) : 0;
    case CsrKind::wait: {
      const auto wait = static_cast<Wait>(value & 15);
      if (wait == Wait::cache_operations) return cache_ops_.done_at(thread);
      if (wait > Wait::load1 && wait < Wait::cache_operations) return cache_ops_.done_at(thread, value & 1);
      return wait <= Wait::quant && thread == 0 && tensor_ != nullptr ? tensor_->done_at(wait) : 0;
    }
    default: return 0;
  }
}

bool Minion::issue_csr(Hart& hart, const Instruction& in, Cycle now) {
  const isa::CsrInfo* csr = isa::permitted_csr(hart.state, in);
  if (csr != nullptr) {
    Cycle start = csr_start_time(hart, in, *csr);
    if (csr->kind == CsrKind::cache_control && hart.open_accesses != 0) start = std::max(start, now + 1);
    if (start > now) {
      csr->runs_alone&& transcendentals_end_ + kLoadCycles > now ? lose_turn(hart, now) : stall(hart, start);
      return false;
    }
    if (const Cycle free_at = csr_free_at(hart, in, *csr); free_at > now + kAcceptedEarly) {
      if (free_at == kNever) hart.blocked = Hart::Blocked::on_csr;
      replay(hart, free_at, now);
      return false;
    }
  }
  if (csr == nullptr || !perform_csr(hart, in, *csr, now)) {
    trap(hart);
    return false;
  }
  hart.ready[in.result] =
      std::max(now + kPipelineCycles, csr->kind == CsrKind::barrier ? barrier_free_at_ : 0);
  hart.accesses_end = std::max(hart.accesses_end, now + kPipelineCycles);
  core_.integer_writes |= core_.at(now);
  if (csr->runs_alone && isa::writes_csr(in)) core_.hold(hart, now + kPipelineCycles);
  return true;
}

bool Minion::perform_csr(Hart& hart, const Instruction& in, const isa::CsrInfo& csr, Cycle now) {
  isa::HartState& state = hart.state;
  if (csr.kind == CsrKind::hart) {
    isa::access_hart_csr(state, in);
    return true;
  }
  uint64_t result = 0;
  if (csr.kind == CsrKind::counter) result = read_counter(csr.number, now);
  if (csr.kind == CsrKind::cache_control) result = core_.cache_control.read();
  if (csr.kind != CsrKind::cache_operation && csr.kind != CsrKind::wait) hart.loop.note_effect();

  const uint64_t value = isa::csr_value(state, in, result);
  if (ShireObserver* observer = core_.shire.observer; observer != nullptr && isa::writes_csr(in)) {
    observer->commanded(state, csr.number, value, now);
  }
  switch (isa::writes_csr(in) ? csr.kind : CsrKind::hart) {
    case CsrKind::cache_control: {
      const L1Mode mode = core_.cache_control.mode;
      core_.cache_control.write(value, state.thread());
      change_l1_mode(mode);
      break;
    }
    case CsrKind::barrier: {
      ShireContext& shire = core_.shire;
      const Cycle served = std::max(now, shire.barriers_free_at);
      shire.barriers_free_at = served + shire.config.core.barrier_interval;
      barrier_free_at_ = served + shire.config.core.barrier_cycles;
      result = shire.barriers.arrive(value);
      break;
    }
    case CsrKind::credit: --state.credits[value & 1]; break;
    case CsrKind::cache_operation: cache_ops_.start(CacheCommand(csr.number, value, state), hart, now); break;
    case CsrKind::tensor:
      if (!tensor().start(csr.number, value, now)) return false;
      break;
    default: break;
  }
  state.x[in.rd] = result;
  return true;
}

// Sets that change hands lose their lines, written back or not.
void Minion::change_l1_mode(L1Mode from) {
  const L1Mode to = core_.cache_control.mode;
  if (to == from) return;
  L1Cache& cache = l1_.cache();
  const bool keeps_split = from != L1Mode::shared && to != L1Mode::shared;
  for (unsigned index = 0; index < (keeps_split ? cache.second_hart_first_set() : cache.sets()); ++index) {
    cache.set(index) = {};
  }
  cache.set_mode(to);
  if (tensor_ != nullptr) tensor_->clear_scratchpad();
}

// The counters are a neighbourhood's. Its other minions may be up to a window ahead or behind.
uint64_t Minion::read_counter(isa::Csr counter, Cycle now) const {
  core_.shire.log.read_a_counter = true;
  if (counter == isa::kCycleCounter) return core_.shire.cycles_before_launch + now;
  if (counter == isa::kFetchCounter) return instructions_.fetches();
  if (counter == isa::kFetchMissCounter) return instructions_.misses();
  uint64_t sum = 0;
  for (const auto& minion : neighbourhood_) {
    sum += counter == isa::kMissCounter ? minion->l1_.misses()
                                        : minion->core_.harts[counter - isa::kRetiredCounter0].retired;
  }
  return sum;
}

void Minion::poll_replays(Cycle now) {
  for (Hart& hart : core_.harts) {
    if (hart.blocked <= Hart::Blocked::on_unit) continue;
    const Cycle free_at = hart.blocked == Hart::Blocked::on_csr
                              ? csr_free_at(hart, *hart.next, *isa::find_csr(hart.next->immediate))
                              : cache_ops_.done_at(hart.state.thread());
    if (free_at == kNever) continue;
    hart.blocked = Hart::Blocked::no;
    hart.resume_at = free_at != 0 ? free_at : now + kSchedulerLag;
    if (!hart.refetching) fetch_next(hart, now);
  }
}

}  // namespace etsim::soc
