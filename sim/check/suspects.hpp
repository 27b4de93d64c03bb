// Accesses that went wrong, or nearly. Whether they are mistakes depends on what ordered them and on what
// follows, so they are judged long afterwards.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "sim/check/hazard.hpp"
#include "sim/check/ordering.hpp"

namespace etsim::sim::check {

struct Access {
  soc::Site site{};
  uint32_t cycle = 0;

  Moment moment() const { return {site.hart, cycle}; }
};

// A load got another value than the latest write had left.
struct StaleRead {
  enum Fault : uint8_t { writer, reader };

  Access read;  // the cycle is that of the last such load
  Access write;
  uint64_t address;
  Fault fault;
  bool needs_l3;
  bool write_bypassed;     // so it needs no flush, only time
  bool caught_up = false;  // the hart saw the write later
  bool polled = false;     // at the same instruction, having done nothing else
};

// A write-back put old bytes over the latest write.
struct Overwrite {
  Access culprit;  // the store that made the old copy dirty
  Access write;
  uint64_t address;
  bool repaired = false;  // the culprit's shire went on to store the same values
};

// A store to bytes whose latest write, by another hart, had not reached the copy.
struct Collision {
  Access second;
  Access first;
  uint64_t address;
  bool identical;
  bool in_place;
};

// Stores to different bytes of a line, through different caches. In no order, either may undo the other.
struct Seam {
  Access second;
  Access first;
  uint64_t address;  // of a byte that only the first wrote
};

// A flush, an evict or a tensor store, which takes time that only a wait accounts for.
struct Sending {
  Access command;
  isa::Wait wait;
  uint32_t waited_at = std::numeric_limits<uint32_t>::max();
  bool signalled_early = false;  // its hart told others something before the wait
};

struct EarlyUse {
  Access read;
  size_t sending;
  uint64_t address;
};

struct UninitialisedRead {
  soc::Site site;
  uint64_t address;
  uint32_t cycle;
  bool written_later = false;  // by another hart, so this may have been a poll
};

struct Suspects {
  void judge(const Ordering& ordering, HazardList& hazards) const;

  std::vector<StaleRead> stale_reads;
  std::vector<Overwrite> overwrites;
  std::vector<Collision> collisions;
  std::vector<Seam> seams;
  std::vector<Sending> sendings;
  std::vector<EarlyUse> early_uses;
  std::vector<UninitialisedRead> uninitialised_reads;
};

}  // namespace etsim::sim::check
