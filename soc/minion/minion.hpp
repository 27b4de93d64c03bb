// A minion: two harts that share one in-order pipeline, an L1, a vector unit and a tensor unit.
//
// It does not tick. Each hart knows the first cycle in which anything can happen to its next instruction,
// each unit knows its next event, and the minion jumps to the earliest of these.
#pragma once

#include <memory>
#include <span>

#include "soc/launch.hpp"
#include "soc/minion/cache_op_unit.hpp"
#include "soc/minion/core.hpp"
#include "soc/minion/instruction_cache.hpp"
#include "soc/minion/load_store_unit.hpp"
#include "soc/minion/tensor_unit.hpp"

namespace etsim::soc {

class Minion {
 public:
  // `neighbourhood` holds the minions whose counters this one's CSRs add up.
  Minion(ShireContext& shire, InstructionCache& instructions, unsigned number,
         std::span<const Arena::Pointer<Minion>> neighbourhood);

  void reset();
  void start(const Launch& launch);

  // Runs the cycles of a window. It stops short before a fast local barrier, unless `first_at_barrier` says
  // that no other minion can get there sooner.
  void run(Cycle window_start, Cycle window_end, bool first_at_barrier);
  Cycle next_time() const { return std::min({core_.harts[0].ready_at, core_.harts[1].ready_at, event_at_}); }

  // A chip's minions do not fit the host's cache, and each runs only a few instructions a window.
  void prefetch_control() const;
  void prefetch_data() const;

  void deliver(Packet& packet) {
    insert_sorted<&Packet::time>(inbox_, packet);
    event_at_ = std::min(event_at_, packet.time);
  }
  void resume_fetching(Cycle time);
  void end_observation(Cycle end);

  std::span<Hart> harts() { return core_.harts; }
  L1Cache& cache() { return l1_.cache(); }
  bool is_filling(unsigned index, unsigned way) { return l1_.is_filling(index, way); }
  std::vector<OpenAccess> open_accesses(unsigned thread) const { return l1_.open_accesses(thread); }
  const uint64_t& l1_misses() const { return l1_.misses(); }
  bool tensor_unit_idle() const { return tensor_ == nullptr || tensor_->idle(); }

 private:
  struct Multiplier {
    Cycle free_at = 0;
    Cycle event_at = kNever;  // four cycles before the result can be used
    uint8_t thread = 0;
    uint8_t result = 0;
  };

  // How far an observer has been told about a hart's cycles, and why it is waiting since.
  struct Account {
    Cycle until = 0;
    Cause before_fetch = Cause::fetch;
    Cause after_fetch = Cause::dependency;
  };

  // pipeline.cpp
  template <bool Observed>
  void run_until(Cycle window_end, bool first_at_barrier);
  template <bool Observed>
  bool take_turn(Hart& hart, Cycle now, bool& may_use_barrier);
  bool attempt(Hart& hart, Cycle now, bool& may_use_barrier);
  bool waits_for_long_result(Hart& hart, const isa::Instruction& in, Cycle now);
  bool meets_rare_hazard(Hart& hart, const isa::Instruction& in, Cycle now);
  bool waits_for_l1(Hart& hart, const isa::Instruction& in, Cycle now);
  static bool waits_to_overwrite(Hart& hart, const isa::Instruction& in, Cycle now);
  bool issue_gather(Hart& hart, const isa::Instruction& in, Cycle now);
  bool execute(Hart& hart, const isa::Instruction& in);
  void retire(Hart& hart, const isa::Instruction& in, Cycle now);
  void drain_buffers(Hart& hart, uint64_t read_address, Cycle now);
  bool tend_fetch(Hart& hart, uint64_t read_address, Cycle now);
  void step_over(Hart& hart, const isa::Instruction& in, Cycle now, Cycle next_issue);
  void jump(Hart& hart, const isa::Instruction& in, uint64_t pc, Cycle now);
  void follow_wrong_path(Hart& hart, const isa::Instruction& branch, Cycle now);
  void replay(Hart& hart, Cycle resume_at, Cycle now);
  void refetch(Hart& hart, Cycle request, Cycle now);
  void fetch_next(Hart& hart, Cycle now);
  void stall(Hart& hart, Cycle until);
  void stop(Hart& hart, Cycle now);
  void handle_events(Cycle now);
  void handle_rare_events(Cycle now);
  void receive(Packet& packet, Cycle now);
  void schedule_events();
  FetchUnit::Port fetch_port(Cycle now) { return {instructions_, last_fetch_, core_.minion, now}; }

  // slow_instructions.cpp
  void lose_turn(Hart& hart, Cycle now);
  bool issue_rare(Hart& hart, const isa::Instruction& in, Cycle now);
  bool issue_multiply(Hart& hart, const isa::Instruction& in, Cycle now);
  bool issue_transcendental(Hart& hart, const isa::Instruction& in, Cycle now);
  void write_mask(Hart& hart, const isa::Instruction& in, Cycle now);
  void finish_multiply(Cycle now);
  void trap(Hart& hart);

  // observation.cpp
  void account(Hart& hart, Cycle until);
  void note_attempt(Hart& hart, const isa::Instruction& in, uint64_t pc, bool issued, Cycle now);
  Cause cause_of_stall(const Hart& hart, const isa::Instruction& in, Cycle now) const;

  // csr_execution.cpp
  bool issue_csr(Hart& hart, const isa::Instruction& in, Cycle now);
  Cycle csr_start_time(const Hart& hart, const isa::Instruction& in, const isa::CsrInfo& csr) const;
  Cycle csr_free_at(const Hart& hart, const isa::Instruction& in, const isa::CsrInfo& csr) const;
  bool perform_csr(Hart& hart, const isa::Instruction& in, const isa::CsrInfo& csr, Cycle now);
  uint64_t read_counter(isa::Csr counter, Cycle now) const;
  void change_l1_mode(L1Mode from);
  void poll_replays(Cycle now);
  TensorUnit& tensor();

  // system_calls.cpp
  void issue_system_call(Hart& hart, const isa::Instruction& in, Cycle now);
  Cycle serve_system_call(Hart& hart, Cycle start);

  Cycle event_at_ = kNever;
  Cycle rare_event_at_ = kNever;  // of the units other than the L1
  Cycle window_end_ = 0;
  Cycle link_free_at_ = 0;
  Cycle last_fetch_ = 0;
  Packet* inbox_ = nullptr;
  InstructionCache& instructions_;
  Multiplier multiplier_;
  Cycle transcendentals_end_ = 0;
  Cycle barrier_free_at_ = 0;
  Core core_;
  LoadStoreUnit l1_;
  CacheOpUnit cache_ops_;
  std::array<Account, kHartsPerMinion> accounts_;
  std::unique_ptr<TensorUnit> tensor_;  // made when first used
  std::span<const Arena::Pointer<Minion>> neighbourhood_;
};

inline bool Minion::waits_to_overwrite(Hart& hart, const isa::Instruction& in, Cycle now) {
  const uint32_t forbidden = hart.float_writes[in.rd].forbidden_from(now);
  if ((forbidden & 1) == 0) return false;
  hart.ready_at = now + std::countr_one(forbidden);
  return true;
}

inline bool Minion::execute(Hart& hart, const isa::Instruction& in) {
  if (in.execute(hart.state, in) != isa::Outcome::illegal) [[likely]] {
    return true;
  }
  trap(hart);
  return false;
}

}  // namespace etsim::soc
