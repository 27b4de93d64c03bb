// Knows, for each byte of each copy of a written line, which store it came from.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "sim/check/event.hpp"
#include "sim/check/memory_layout.hpp"
#include "sim/check/suspects.hpp"

namespace etsim::sim::check {

// A scratchpad keeps its contents from launch to launch. By line, a bit for each byte that has been written.
using ScratchpadHistory = std::unordered_map<uint64_t, uint64_t>;

class ShadowMemory {
 public:
  ShadowMemory(const MemoryLayout& layout, ScratchpadHistory& scratchpads, LineFilter& written,
               Ordering& ordering)
      : layout_(layout), scratchpads_(scratchpads), written_(written), ordering_(ordering) {}

  void apply(const Event& event, unsigned shire);
  // Between windows. Now and then it judges the suspects that are settled, and forgets what no longer
  // matters, so that a long launch takes memory for the lines that it writes and not for its length.
  void tidy(uint32_t cycle, HazardList& hazards);
  // After the firmware's eviction. `complete` says that every hart returned, so that nothing is on its way.
  void finish(bool complete, HazardList& hazards);

 private:
  using WriteId = uint32_t;  // 0 stands for the contents before the launch
  using Tags = std::array<WriteId, soc::kLineBytes>;
  using Place = soc::Copy::Place;

  struct Write : Access {
    uint64_t bytes = 0;
    Place origin = soc::Copy::home;
    Place reached = soc::Copy::home;  // the furthest from its hart
  };

  struct Shadow {
    uint64_t line = soc::kNoLine;
    Tags tags{};
    WriteId dirtied_by = 0;
    // Where a packet's bytes came from: `in_flight` for a store that passes the L1 by.
    Place source = soc::Copy::home;
  };

  // A stale read whose hart has not yet seen the write.
  struct OpenRead {
    size_t suspect;
    WriteId missed;
    uint32_t progress;
  };

  struct Record {
    Tags latest{};
    Bytes values{};        // of the latest writes
    uint64_t written = 0;  // a bit for each byte
    uint64_t initialised = 0;
    uint64_t lost = 0;
    uint64_t repeated = 0;  // several harts have stored there
    Access last_store;
    uint64_t last_stored = 0;  // by that hart, since another did
    Place last_dirtied = soc::Copy::home;
    Shadow home;
    std::optional<size_t> sending;
    std::multimap<uint16_t, OpenRead> open_reads;  // by hart
    std::vector<size_t> overwrites;
    std::vector<size_t> uninitialised_reads;
  };

  struct Hart {
    uint32_t progress = 0;  // counts what a hart that only polls does not do
    uint32_t last_signal = 0;
    std::vector<size_t> sendings;  // not waited for
  };

  static unsigned first_byte_of_write(const Record& record, uint64_t accessed, uint64_t wrong);
  Record& record_of(uint64_t line);
  Shadow& shadow_of(Record& record, uint64_t line, soc::Copy copy, unsigned shire);

  void load(const Event& event, unsigned shire);
  void check_initialised(const Event& event, Record& record);
  void check_sending(const Event& event, const Record& record);
  void catch_up(const Event& event, Record& record, const Shadow& shadow, uint64_t stale);
  void suspect_stale(const Event& event, Record& record, const Shadow& shadow, unsigned byte);

  void store(const Event& event, unsigned shire);
  void check_collision(const Event& event, const Record& record, const Shadow& shadow);
  void check_seam(const Event& event, Record& record);
  void excuse_repeated(std::vector<Seam>& seams) const;
  void excuse(const Event& event, Record& record);
  WriteId add_write(const Event& event, const Record& record);

  void move(const Event& event, unsigned shire);
  void arrive(const Event& event, Record& record, const Shadow& from, const Shadow& to, Place source);

  void send_line(const Event& event);
  void wait(const Event& event);
  void signal(const Event& event);

  // shadow_upkeep.cpp
  size_t entries() const;
  void judge_settled(uint32_t horizon, HazardList& hazards);
  void forget_unused_sendings();
  void forget_unused_writes();
  std::vector<Moment> moments_in_question() const;

  const MemoryLayout& layout_;
  ScratchpadHistory& scratchpads_;
  LineFilter& written_;
  Ordering& ordering_;
  std::vector<Write> writes_{1};
  std::unordered_map<uint64_t, Record> records_;
  std::unordered_map<const soc::Line*, Shadow> copies_;
  std::map<std::pair<unsigned, uint64_t>, Shadow> coalescing_;  // by shire and line, since its storage shifts
  std::vector<Hart> harts_{kHarts};
  Suspects suspects_;
  size_t entries_when_tidied_ = 0;
};

}  // namespace etsim::sim::check
