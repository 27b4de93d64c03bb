// The way into the L1: miss handlers, the replay queue and the gather sequencer.
//
// An access that cannot finish parks in the replay queue with its address, mask and data, and is tried again
// when the handler that it waits for is done. Its instruction has retired long before.
#pragma once

#include <array>

#include "soc/isa/access.hpp"
#include "soc/minion/core.hpp"
#include "soc/minion/l1_cache.hpp"

namespace etsim::soc {

class LoadStoreUnit {
 public:
  explicit LoadStoreUnit(Core& core);

  void reset();

  // The first cycle from `now` in which the replay queue has room, or kNever if that is not known yet.
  Cycle room_at(Cycle now) const {
    if (queued_ + kLoadCycles <= capacity_) return now;
    if (queued_ >= capacity_) return kNever;
    const Timeline recent = core_.l1_passes & core_.from(now - (kLoadCycles - 1));
    return queued_ + std::popcount(recent) < capacity_ ? now : now + 1;
  }

  template <bool Writes>
  void issue(Hart& hart, const isa::Instruction& in, const isa::Target& target, Cycle now);
  void issue_slowly(Hart& hart, const isa::Instruction& in, const isa::Target& target, uint64_t pc,
                    Cycle now);
  void start_gather(Hart& hart, const isa::Instruction& in, Cycle now);
  void prefetch(Hart& hart, uint64_t line, Cycle now);

  Cycle next_event() const { return std::min(replay_at_, gather_.next_at); }
  // Nothing else happens in the minion before `horizon`.
  void step(Cycle now, Cycle horizon);
  void receive(const Packet& reply, Cycle now);

  bool idle() const {
    return core_.harts[0].open_accesses + core_.harts[1].open_accesses == 0 && !gathering();
  }
  bool gathering() const { return gather_.in != nullptr; }
  bool handles_set(unsigned index, Cycle now) const;
  bool is_filling(unsigned index, unsigned way) const { return handler_of(index, way, kNever - 1) >= 0; }
  uint64_t misses() const { return misses_; }

  L1Cache& cache() { return cache_; }
  // Sends a dirty line to the L2, to leave at `time`, and marks it clean.
  void write_back(unsigned index, unsigned way, Cycle time);

 private:
  static constexpr unsigned kMaxEntries = 16;
  static constexpr unsigned kMaxHandlers = 8;

  struct Access {
    const isa::Instruction* in;  // null for a prefetch
    isa::Target target;
    uint32_t remaining;  // bytes still to move
    Cycle earliest;
    uint16_t behind;   // entries that it must not overtake
    uint8_t handlers;  // it waits for any of these
    uint8_t thread;
    bool writes;
    bool bypasses;
    bool two_passes;
    bool answered;
    uint64_t expected;
    uint64_t pc;
    std::array<std::byte, isa::kVectorBytes> bytes;

    uint64_t next_address() const { return target.address + std::countr_zero(remaining); }
  };

  struct Handler {
    Cycle free_at = 0;
    Cycle victim_until = 0;
    uint64_t victim = kNoLine;  // the line that it replaces, whose tag lingers
    uint16_t index = 0;
    uint8_t way = 0;
    uint8_t thread = 0;
    uint8_t entry = 0;
    bool bypassing = false;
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
  static void note_load(Hart& hart, const isa::Instruction& in, Cycle now);

  Access& new_access(const Hart& hart, const isa::Instruction* in, const isa::Target& target);
  void first_attempt(Access& access, Cycle now);
  uint16_t conflicts(const Access& access) const;
  bool attempt(Access& access, Cycle now);
  bool attempt_bypass(Access& access, Cycle now);
  bool attempt_miss(Access& access, unsigned index, Cycle now);
  bool transfer(Access& access, Line& line);
  void wait_for(Access& access, unsigned handler_mask);
  int free_handler(Cycle now) const;
  int handler_of(unsigned index, unsigned way, Cycle now) const;
  void replay(Cycle now);
  void depart(unsigned position, Cycle now);
  void schedule_replay(Cycle not_before);
  void step_gather(Cycle horizon);

  Core& core_;
  const unsigned capacity_;
  const unsigned handler_count_;
  unsigned queued_ = 0;
  unsigned queued_writes_ = 0;
  Cycle replay_at_ = kNever;
  Cycle write_back_free_at_ = 0;
  uint32_t free_entries_ = 0;
  uint64_t misses_ = 0;
  L1Cache cache_;
  Gather gather_;
  std::array<uint8_t, kMaxEntries> by_age_{};
  std::array<Handler, kMaxHandlers> handlers_{};
  std::array<Access, kMaxEntries + 1> entries_{};
};

inline void LoadStoreUnit::note_pass(Hart& hart, bool writes, Cycle now) {
  core_.l1_passes |= core_.at(now);
  hart.accesses_end = std::max(hart.accesses_end, now + kPipelineCycles + writes);
}

inline void LoadStoreUnit::note_load(Hart& hart, const isa::Instruction& in, Cycle now) {
  hart.ready[in.result] = now + kLoadCycles;
  if (in.has(isa::kWritesFloat)) hart.float_writes[in.rd].add(now, FloatWrites::between(0, kPipelineCycles));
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
  if (usable == 0 || !one_pass || (Writes ? queued_ : queued_writes_) != 0) return false;

  const unsigned way = std::countr_zero(usable);
  set.recency.touch(way);
  if constexpr (Writes) {
    isa::write_store_data(hart.state, in, target, cache_.data(index, way).at(address));
  } else {
    isa::finish_load(hart.state, in, target, cache_.data(index, way).at(address));
  }
  core_.shire.count(Counter::l1_accesses);
  note_pass(hart, Writes, now);
  return true;
}

template <bool Writes>
[[gnu::always_inline]] inline void LoadStoreUnit::issue(Hart& hart, const isa::Instruction& in,
                                                        const isa::Target& target, Cycle now) {
  if constexpr (Writes) {
    hart.loop.note_effect();
  } else {
    note_load(hart, in, now);
  }
  if (!try_hit<Writes>(hart, in, target, now)) issue_slowly(hart, in, target, hart.state.pc, now);
}

}  // namespace etsim::soc
