// The state that a minion's units share: its two harts, and who has which cycle.
//
// All times are those of the decode stage. What the hardware settles a few stages later, such as an L1 hit,
// is settled here in the cycle in which the instruction issues, and the stages appear only as latencies.
#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "soc/isa/instruction.hpp"
#include "soc/loop_watch.hpp"
#include "soc/minion/fetch_unit.hpp"
#include "soc/shire_context.hpp"

namespace etsim::soc {

// A bit for each of 64 cycles, from `Core::base` on.
using Timeline = uint64_t;

inline constexpr Cycle kLoadCycles = 4;      // from an L1 hit to its use
inline constexpr Cycle kPipelineCycles = 5;  // until an instruction has left the integer pipeline
inline constexpr Cycle kSchedulerLag = 3;    // from a reason to sleep or wake to the first cycle affected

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

struct Hart {
  const isa::Instruction* next = nullptr;
  Cycle ready_at = kNever;    // nothing happens to `next` before this
  Cycle fetched_at = kNever;  // when `next` reaches the decode stage
  uint64_t missing = 0;       // registers that wait in the replay queue or the multiplier
  uint64_t landing = 0;       // those of them whose time has become known
  Timeline asleep = 0;
  Timeline empty = ~Timeline{0};  // it has no instruction to offer
  Cycle held_until = 0;
  Cycle drained_at = 0;
  Cycle accesses_end = 0;
  uint8_t open_accesses = 0;
  uint8_t queued = 0;  // instructions that it can issue before it is awake again
  Sleep sleep = Sleep::awake;
  bool fenced = false;
  FetchUnit fetch;
  uint64_t retired = 0;
  LoopWatch loop;
  std::array<Cycle, isa::kSlots> ready{};
  std::array<FloatWrites, 32> float_writes{};

  std::array<Timeline, 2> wake_ups{};  // by Sleep
  Cycle slept_from = 0;
  Cycle resume_at = 0;     // of a replayed instruction
  uint8_t turns_lost = 0;  // to the transcendental unit
  enum class Blocked : uint8_t { no, on_unit, on_csr, on_system_call } blocked = Blocked::no;
  bool refetching = false;
  bool wants_multiplier = false;
  bool running = false;

  isa::HartState state;

  Timeline bids() const { return ~(asleep | empty); }
};

struct Core {
  static constexpr Cycle kHistory = 8;

  Core(ShireContext& shire, unsigned minion) : shire(shire), minion(minion) {}

  Timeline at(Cycle time) const { return Timeline{1} << (time - base); }
  Timeline from(Cycle time) const { return time - base < 64 ? ~Timeline{0} << (time - base) : 0; }
  Cycle first_free(Timeline taken, Cycle time) const {
    return time + std::countr_one(taken >> (time - base));
  }

  // The harts take turns while both bid. With no bid from hart 1 the scheduler rests on hart 0.
  unsigned owner(Cycle time) const {
    const Timeline bids0 = harts[0].bids();
    const Timeline bids1 = harts[1].bids();
    if (!isa::bit(bids0 & bids1, time - base)) return isa::bit(bids1, time - base);
    return last_bidder(bids0, bids1, time - base);
  }

  void move_base(Cycle window_start);
  void reset();

  // The hart has met, in this cycle, a hazard that it sleeps on.
  void fall_asleep(Hart& hart, Sleep reason, Cycle now) const {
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
    if ((soon & 4) == 0) hart.slept_from = now + kSchedulerLag;
    hart.sleep = reason;
    hart.ready_at = kNever;
    if (later != 0) wake(hart, base + std::countr_zero(later));
  }

  // Hart 0 may issue at once if the scheduler is resting on it.
  void wake(Hart& hart, Cycle time) const {
    hart.asleep &= ~from(time + kSchedulerLag);
    hart.sleep = Sleep::awake;
    hart.ready_at = std::max(time, hart.fetched_at);
  }

  void announce(Hart& hart, Sleep reason, Cycle time) const {
    hart.wake_ups[static_cast<unsigned>(reason)] |= at(time);
    if (hart.sleep == reason) wake(hart, time);
  }

  void close_access(Hart& hart, Cycle end) const {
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
  unsigned owner_before_base = 1;
  Timeline l1_taken = 0;   // by replays, write-backs and cache operations
  Timeline l1_passes = 0;  // accesses that hold a replay entry only until they have hit
  Timeline integer_replays = 0;
  Timeline integer_writes = 0;  // the register file's port is in use four cycles later
  Timeline float_to_int = 0;    // issues of instructions that come back to that port late
  Timeline float_inserts = 0;   // the transcendental unit's own steps
  Cycle vector_free_at = 0;     // of the tensor unit's hold on the vector unit
  CacheControl cache_control;
  std::array<Hart, kHartsPerMinion> harts;

 private:
  unsigned last_bidder(Timeline bids0, Timeline bids1, unsigned offset) const {
    const unsigned beyond = 63 - offset;
    const Timeline alone = (bids0 ^ bids1) << beyond;
    const Timeline contested = (bids0 & bids1) << beyond;
    if (alone == 0) return (owner_before_base + std::popcount(contested)) & 1;
    const unsigned last = 63 - std::countl_zero(alone);
    return (((bids1 << beyond) >> last) + std::popcount(contested >> last)) & 1;
  }
};

inline void Core::move_base(Cycle window_start) {
  for (Cycle distance = window_start - kHistory - base; distance != 0;) {
    const Cycle step = std::min<Cycle>(distance, 48);
    owner_before_base = last_bidder(harts[0].bids(), harts[1].bids(), step - 1);
    base += step;
    distance -= step;
    for (Timeline* timeline :
         {&l1_taken, &l1_passes, &integer_replays, &integer_writes, &float_to_int, &float_inserts}) {
      *timeline >>= step;
    }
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
  owner_before_base = 1;
  l1_taken = l1_passes = integer_replays = integer_writes = float_to_int = float_inserts = 0;
  vector_free_at = 0;
  cache_control = {};
  for (Hart& hart : harts) hart = {};
}

}  // namespace etsim::soc
