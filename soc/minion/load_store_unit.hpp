// The way into the L1: miss handlers, the replay queue and the gather sequencer.
//
// An access that cannot finish parks in the replay queue with its address, mask and data, and is tried again
// when the handler that it waits for is done. Its instruction has retired long before.
#pragma once

#include <array>

#include "soc/isa/access.hpp"
#include "soc/minion/core.hpp"
#include "soc/minion/l1_cache.hpp"
#include "soc/timing/chip_view.hpp"

namespace etsim::soc {

class LoadStoreUnit {
 public:
  explicit LoadStoreUnit(Core& core);

  void reset();

  // The first cycle from `now` in which the replay queue has room, or kNever if that is not known yet.
  Cycle room_at(Cycle now) const {
    if (queued_ >= capacity_ || isa::bit(occupied_, youngest_end_)) return kNever;
    return has_ample_room() || free_entries(now) > 0 ? now : now + 1;
  }
  bool has_ample_room() const { return queued_ + kLoadCycles + 1 < capacity_; }
  bool last_entry_is_claimed(Cycle now) const;

  // True for a plain hit, which leaves no event behind.
  template <bool Writes>
  bool issue(Hart& hart, const isa::Instruction& in, Cycle now);
  void issue_slowly(Hart& hart, const isa::Instruction& in, const isa::Target& target, uint64_t pc,
                    Cycle now);
  // Here and below, nothing outside this unit happens before `horizon`, unless a hart issues.
  void start_gather(Hart& hart, const isa::Instruction& in, Cycle now, Cycle horizon);
  void prefetch(Hart& hart, uint64_t line, Cycle now);

  Cycle next_event() const { return std::min(replay_at_, gather_.next_at); }
  void run(Cycle now, Cycle horizon);
  void receive(const Packet& reply, Cycle now);

  bool idle() const {
    return core_.harts[0].open_accesses + core_.harts[1].open_accesses == 0 && !gathering();
  }
  bool gathering() const { return gather_.in != nullptr; }
  bool handles_set(unsigned index, Cycle now);
  bool is_filling(unsigned index, unsigned way) { return handler_of(index, way, kNever - 1) != nullptr; }
  std::vector<OpenAccess> open_accesses(unsigned thread) const;
  const uint64_t& misses() const { return misses_; }

  void prefetch_control() const { prefetch_bytes<4 * kLineBytes>(this); }
  void prefetch_data() const {
    cache_.prefetch();
    for (unsigned rest = occupied_; rest != 0; rest &= rest - 1)
      prefetch_bytes<sizeof(Access)>(&entries_[std::countr_zero(rest)]);
  }

  L1Cache& cache() { return cache_; }
  // Sends a dirty line to the L2, to leave at `time`, and marks it clean.
  void write_back(unsigned index, unsigned way, Cycle time);

 private:
  static constexpr unsigned kEntries = 16;  // a ring, so that position gives age
  static constexpr unsigned kMaxHandlers = 8;
  static constexpr uint8_t kNoWay = kWays;

  using Entries = uint16_t;  // a bit for each

  struct Access {
    const isa::Instruction* in;  // null for a prefetch
    isa::Target target;
    uint64_t line;       // that its next pass needs
    uint32_t remaining;  // bytes still to move
    Cycle earliest;
    Entries older;   // those that it must not overtake
    Entries behind;  // of them, those that have not been replayed since its own last attempt
    uint16_t index;  // of the set
    uint8_t thread;
    bool writes;
    bool bypasses;
    bool two_passes;
    bool answered;
    uint64_t pc;
    uint64_t expected;
    std::array<std::byte, isa::kVectorBytes> bytes;
  };

  struct Handler {
    Cycle free_at = 0;
    Cycle victim_until = 0;
    uint64_t victim = kNoLine;  // the line that it replaces, whose tag lingers
    Entries waiters = 0;
    uint16_t index = 0;
    uint8_t way = 0;
    uint8_t thread = 0;
    uint8_t entry = 0;  // that awaits the answer to an access past the L1
  };

  struct Gather {
    const isa::Instruction* in = nullptr;
    uint64_t pc = 0;
    Cycle next_at = kNever;
    uint8_t thread = 0;
    uint8_t lane = 0;
    uint8_t active = 0;
    Cycle last_lane_at = 0;
  };

  template <bool Writes>
  bool try_hit(Hart& hart, const isa::Instruction& in, const isa::Target& target, Cycle now);
  void note_pass(Hart& hart, bool writes, Cycle now);
  // `bytes` count from `address`.
  void observe(const Hart& hart, uint64_t pc, uint64_t address, uint64_t bytes, bool writes, const Line& line,
               Cycle now, Copy::Place place = Copy::l1) const;
  void note_load(Hart& hart, const isa::Instruction& in, Cycle now);

  int free_entries(Cycle time) const;
  Access& new_access(const Hart& hart, const isa::Instruction* in, const isa::Target& target, uint32_t bytes);
  void aim(Access& access);
  void first_attempt(Access& access, Cycle now);
  Entries conflicts(const Access& access) const;
  bool attempt(Access& access, Cycle now);
  bool attempt_bypass(Access& access, Cycle now);
  bool attempt_miss(Access& access, Cycle now);
  // These return whether the access is finished, as `attempt` does.
  bool mark_dirty(Access& access, unsigned way, Cycle now);
  bool transfer_part(Access& access, Line& line, Cycle now);
  bool wait_for(Access& access, Handler& handler);
  bool wait_for_any(Access& access);
  Entries bit_of(const Access& access) const { return 1U << (&access - entries_.data()); }
  Handler* free_handler(Cycle now);
  Handler* handler_of(unsigned index, unsigned way, Cycle now);
  void replay(Cycle now);
  void release_followers(const Access& access, bool departed);
  void depart(Access& access, Cycle now);
  void step_gather(Cycle horizon);
  bool gather_hits_at_once(Hart& hart, const isa::Instruction& in, Cycle now);
  void end_gather(Hart& hart, const isa::Instruction& in, Cycle last_lane);

  Core& core_;
  const unsigned capacity_;
  const unsigned handler_count_;
  unsigned queued_ = 0;
  unsigned youngest_end_ = 0;
  Entries occupied_ = 0;
  Entries writing_ = 0;
  Entries waiting_ = 0;  // for a handler
  Entries waiting_for_any_ = 0;
  Entries following_ = 0;  // with an older entry that they must not overtake
  Entries ordered_ = 0;    // of those, the ones that wait for its next replay
  Cycle replay_at_ = kNever;
  Cycle write_back_free_at_ = 0;
  Cycle victims_linger_until_ = 0;
  uint64_t misses_ = 0;
  L1Cache cache_;
  Gather gather_;
  std::array<Handler, kMaxHandlers> handlers_{};
  std::array<Access, kEntries> entries_{};
};

// `time` may lie a few cycles back: what has left the queue since then was still in it.
inline int LoadStoreUnit::free_entries(Cycle time) const {
  const Timeline held = (core_.l1_passes & core_.from(time - (kLoadCycles - 1))) |
                        (core_.lane_passes & core_.at(time - kLoadCycles));
  return static_cast<int>(capacity_ - queued_) - std::popcount(held);
}

inline void LoadStoreUnit::note_pass(Hart& hart, bool writes, Cycle now) {
  core_.l1_passes |= core_.at(now);
  hart.accesses_end = std::max(hart.accesses_end, now + kPipelineCycles + writes);
}

inline void LoadStoreUnit::note_load(Hart& hart, const isa::Instruction& in, Cycle now) {
  hart.ready[in.result] = now + kLoadCycles;
  if (in.has(isa::kWritesFloat)) {
    hart.float_writes[in.rd] = {now, FloatWrites::between(0, kPipelineCycles)};
  } else {
    core_.integer_writes |= core_.at(now);
  }
}

// The common case: one pass, no conflict, and a line that needs no handler.
template <bool Writes>
[[gnu::always_inline]] inline bool LoadStoreUnit::try_hit(Hart& hart, const isa::Instruction& in,
                                                          const isa::Target& target, Cycle now) {
  const uint64_t address = target.address;
  const unsigned index = cache_.index_of(hart.state.thread(), address);
  L1Cache::Set& set = cache_.set(index);
  const unsigned usable = set.way_holding(line_of(address)) & ~set.handled & (Writes ? set.dirty : ~0U);
  const bool one_pass = address % kLineBytes + in.span_bytes <= kLineBytes &&
                        (address & in.span_bytes / isa::kVectorBytes * 7) == 0;
  if (usable == 0 || !one_pass || (Writes ? occupied_ : writing_) != 0 || now < core_.fma_reads_until)
    return false;

  const unsigned way = std::countr_zero(usable);
  set.recency.touch(way);
  if constexpr (Writes) {
    isa::write_store_data(hart.state, in, target, cache_.data(index, way).at(address));
  } else {
    isa::finish_load(hart.state, in, target, cache_.data(index, way).at(address));
  }
  core_.shire.count(Counter::l1_accesses);
  if (core_.shire.observer != nullptr) [[unlikely]] {
    observe(hart, gathering() ? gather_.pc : hart.state.pc, address, isa::bytes_touched(in, target), Writes,
            cache_.data(index, way), now);
  }
  note_pass(hart, Writes, now);
  return true;
}

template <bool Writes>
[[gnu::always_inline]] inline bool LoadStoreUnit::issue(Hart& hart, const isa::Instruction& in, Cycle now) {
  const isa::Target target = isa::target_of(hart.state, in);
  if constexpr (Writes) {
    hart.loop.note_effect();
  } else {
    note_load(hart, in, now);
  }
  if (try_hit<Writes>(hart, in, target, now)) return true;
  issue_slowly(hart, in, target, hart.state.pc, now);
  return false;
}

}  // namespace etsim::soc
