// The state that a minion's units share: its two harts, and who has which cycle.
//
// All times are those of the decode stage. What the hardware settles a few stages later, such as an L1 hit,
// is settled here in the cycle in which the instruction issues, and the stages appear only as latencies.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "soc/arch/loop_watch.hpp"
#include "soc/isa/instruction.hpp"
#include "soc/minion/fetch_unit.hpp"
#include "soc/timing/shire_context.hpp"

namespace etsim::soc {

// A bit for each of 64 cycles, from `Core::base` on.
using Timeline = uint64_t;

// What a sleeping hart is waiting for: any access to leave the replay queue with that kind of register,
// or all of its accesses to end.
enum class Sleep : uint8_t { integer_result, float_result, fence, awake };

// Results must reach a float register in order, and the units differ in length.
struct FloatWrites {
  Cycle last = 0;
  uint32_t forbidden = 0;  // a bit for each cycle from `last` in which no other arithmetic may write it

  static constexpr uint32_t between(Cycle first, Cycle end) { return (1U << end) - (1U << first); }
  uint32_t forbidden_from(Cycle now) const { return forbidden >> std::min<Cycle>(now - last, 31); }
  void add(Cycle now, uint32_t cycles) { *this = {now, forbidden_from(now) | cycles}; }
};

struct alignas(64) Hart {
  const isa::Instruction* next = nullptr;
  Cycle ready_at = kNever;    // nothing happens to `next` before this
  Cycle fetched_at = kNever;  // when `next` reaches the decode stage
  uint64_t late = 0;          // registers that are missing, or were until lately; and the fence's bit
  uint64_t missing = 0;  // registers that wait, for an unknown time, in the replay queue or the multiplier
  Timeline asleep = 0;
  Timeline empty = ~Timeline{0};  // it has no instruction to offer
  Cycle held_until = 0;
  Cycle drained_at = 0;
  Cycle lanes_drained_at = 0;  // of its latest gather
  Cycle accesses_end = 0;
  uint8_t open_accesses = 0;
  uint8_t queued = 0;  // instructions that it can issue before it is awake again
  Sleep sleep = Sleep::awake;
  uint8_t turns_lost = 0;  // to the transcendental unit
  enum class Blocked : uint8_t { no, on_unit, on_csr, on_system_call } blocked = Blocked::no;
  bool refetching = false;
  Cycle slept_from = 0;
  Cycle wants_l1_from = kNever;        // since when `next` has waited for the L1
  Cycle resume_at = 0;                 // of a replayed instruction
  std::array<Timeline, 2> wake_ups{};  // by Sleep
  FetchUnit fetch;
  uint64_t retired = 0;
  LoopWatch loop;
  std::array<Cycle, isa::kSlots> ready{};
  std::array<FloatWrites, 32> float_writes{};

  Level served_by = Level::l2;  // its latest miss
  bool was_atomic = false;      // that miss
  bool wants_multiplier = false;
  bool running = false;

  isa::HartState state;

  Timeline bids() const { return ~(asleep | empty); }
  void await(unsigned slot, Cycle scoreboarded) {
    missing |= uint64_t{1} << slot;
    late |= uint64_t{1} << slot;
    ready[slot] = scoreboarded;
  }
  void expect(unsigned slot, Cycle time) {
    missing &= ~(uint64_t{1} << slot);
    ready[slot] = time;
  }
};

struct Core {
  static constexpr Cycle kHistory = 8;

  Core(ShireContext& shire, unsigned minion) : shire(shire), minion(minion) {}

  Timeline at(Cycle time) const { return Timeline{1} << (time - base); }
  Timeline from(Cycle time) const { return time - base < 64 ? ~Timeline{0} << (time - base) : 0; }
  Cycle first_free(Timeline taken, Cycle time) const {
    return time + std::countr_one(taken >> (time - base));
  }

  unsigned owner(Cycle time) {
    assign_turns();
    return isa::bit(second_hart_turns, time - base);
  }
  void assign_turns();
  void move_base(Cycle window_start);

  // Until then, instructions are checked for the hazards that most code never meets.
  void beware_until(Cycle time) { rare_hazards_end = std::max(rare_hazards_end, time); }
  // A tensor FMA reads its rows of A from the L1's arrays in every other cycle, and pre-empts whatever else
  // does.
  bool fma_reads_l1(Cycle time) const {
    return time < fma_reads_until && time >= fma_reads_from && (time - fma_reads_from) % 2 == 0;
  }
  void hold(Hart& hart, Cycle until) {
    hart.held_until = std::max(hart.held_until, until);
    beware_until(until);
  }
  void reset();

  // The hart has met, in this cycle, a hazard that it sleeps on.
  void fall_asleep(Hart& hart, Sleep reason, Cycle now) {
    const Timeline later =
        reason == Sleep::fence ? 0 : hart.wake_ups[static_cast<unsigned>(reason)] & from(now);
    if ((later & at(now)) != 0) {
      hart.ready_at = now + 1;
      return;
    }
    // Its queue of two fills only in the cycles in which it is awake.
    const unsigned soon = hart.asleep >> (now - base) & 7;
    hart.queued = std::min(2, ((soon & 1) != 0 ? hart.queued : 1) + std::popcount(~soon & 6));
    hart.asleep |= from(now + kSchedulerLag);
    bids_changed = true;
    if ((soon & 4) == 0) hart.slept_from = now + kSchedulerLag;
    hart.sleep = reason;
    hart.ready_at = kNever;
    if (later != 0) wake(hart, base + std::countr_zero(later));
  }

  // Hart 0 may issue at once if the scheduler is resting on it.
  void wake(Hart& hart, Cycle time) {
    bids_changed = true;
    hart.asleep &= ~from(time + kSchedulerLag);
    hart.sleep = Sleep::awake;
    hart.ready_at = std::max(time, hart.fetched_at);
  }

  void announce(Hart& hart, Sleep reason, Cycle time) {
    hart.wake_ups[static_cast<unsigned>(reason)] |= at(time);
    if (hart.sleep == reason) wake(hart, time);
  }

  void close_access(Hart& hart, Cycle end) {
    hart.accesses_end = std::max(hart.accesses_end, end);
    if (--hart.open_accesses == 0 && hart.sleep == Sleep::fence) wake(hart, hart.accesses_end);
  }

  // A unit that was busy for an unknown time has moved on.
  void unblock(Cycle time) {
    for (Hart& hart : harts) {
      if (hart.blocked != Hart::Blocked::on_unit) continue;
      hart.blocked = Hart::Blocked::no;
      hart.ready_at = time;
    }
  }

  void send(Packet& packet, Cycle time, bool yields = false) const {
    shire.send(packet, minion, time, yields);
  }

  ShireContext& shire;
  const unsigned minion;
  Cycle base = 0;
  Cycle rare_hazards_end = 0;
  bool bids_changed = true;
  bool second_hart_was_last = true;  // to win a cycle before `base`
  Timeline second_hart_turns = 0;
  Timeline second_hart_last = 0;  // the same for every later cycle
  Timeline l1_taken = 0;          // by replays, write-backs and cache operations
  Timeline l1_passes = 0;         // accesses that hold a replay entry only until they have hit
  Timeline lane_passes = 0;       // those of a gather, which hold it a cycle longer
  Timeline integer_replays = 0;
  Timeline integer_writes = 0;  // the register file's port is in use four cycles later
  Timeline float_to_int = 0;    // issues of instructions that come back to that port late
  Timeline float_inserts = 0;   // the transcendental unit's own steps
  Cycle vector_free_at = 0;     // of the tensor unit's hold on the vector unit
  Cycle gather_end = 0;         // kNever while lanes are left
  Cycle fma_reads_from = 0;
  Cycle fma_reads_until = 0;
  CacheControl cache_control;
  std::array<Hart, kHartsPerMinion> harts;
};

// The harts take turns while both bid. With no bid from hart 1 the scheduler rests on hart 0.
inline void Core::assign_turns() {
  if (!std::exchange(bids_changed, false)) return;
  const Timeline bids0 = harts[0].bids();
  const Timeline bids1 = harts[1].bids();
  Timeline flips = bids0 & bids1;  // becomes the parity of the contested cycles so far
#pragma GCC unroll 6
  for (unsigned distance = 1; distance < 64; distance *= 2) flips ^= flips << distance;
  // A lone bid settles who was last, and the addition carries that on to the next lone bid.
  const Timeline alone = bids0 ^ bids1;
  const Timeline settled = (bids1 ^ flips) & alone;
  const Timeline carried = (~alone + (settled << 1 | Timeline{second_hart_was_last})) ^ ~alone;
  second_hart_last = ((carried & ~alone) | settled) ^ flips;
  second_hart_turns = second_hart_last & bids1;
}

inline void Core::move_base(Cycle window_start) {
  for (Cycle distance = window_start - kHistory - base; distance != 0;) {
    const Cycle step = std::min<Cycle>(distance, 48);
    assign_turns();
    second_hart_was_last = isa::bit(second_hart_last, step - 1);
    bids_changed = true;
    base += step;
    distance -= step;
    l1_taken >>= step;
    l1_passes >>= step;
    lane_passes >>= step;
    integer_replays >>= step;
    integer_writes >>= step;
    float_to_int >>= step;
    float_inserts >>= step;
#pragma GCC unroll 2
    for (Hart& hart : harts) {
      // Sleep and starvation last until something ends them.
      hart.asleep = static_cast<int64_t>(hart.asleep) >> step;
      hart.empty = static_cast<int64_t>(hart.empty) >> step;
      if (static_cast<int64_t>(hart.empty) < 0) hart.empty &= ~from(hart.fetched_at);
      for (Timeline& wake_ups : hart.wake_ups) wake_ups >>= step;
    }
  }
}

inline void Core::reset() {
  base = 0 - kHistory;
  bids_changed = second_hart_was_last = true;
  l1_taken = l1_passes = lane_passes = integer_replays = integer_writes = float_to_int = float_inserts = 0;
  fma_reads_from = fma_reads_until = 0;
  vector_free_at = gather_end = rare_hazards_end = 0;
  cache_control = {};
  for (Hart& hart : harts) hart = {};
}

}  // namespace etsim::soc
