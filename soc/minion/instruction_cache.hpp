// A neighbourhood's I-cache and its two L0s. They hold tags only: the code is decoded beforehand.
#pragma once

#include <array>
#include <cstdint>

#include "soc/minion/pipeline_depths.hpp"
#include "soc/timing/shire_context.hpp"
#include "soc/timing/tag_array.hpp"

namespace etsim::soc {

inline constexpr unsigned kMinionsPerL0 = 4;

class InstructionCache {
 public:
  struct Answer {
    bool hit;
    Cycle time;  // when the bytes arrive, or when to ask again; kNever until the L2 has answered
  };

  InstructionCache(ShireContext& shire, unsigned neighbourhood);

  void invalidate();
  void reset();

  // `now` is how far the minion has run; the request may lie a little before or after it.
  Answer fetch(unsigned minion, uint64_t address, Cycle request, Cycle now) {
    ++fetches_;
    if (always_hits_) return {true, request + fetch_cycles_};
    L0& l0 = l0_[minion / kMinionsPerL0 % 2];
    request = l0.take_port(request);
    const auto line = static_cast<uint32_t>(address / kLineBytes);
    L0::Entry& hinted = l0.entries[l0.hints[line % l0.hints.size()]];
    if (hinted.line != line || hinted.filled > request) [[unlikely]] {
      return search(l0, address, request, now);
    }
    hinted.used = request;
    return {true, request + fetch_cycles_};
  }

  // The L2's answer to a miss arrives at `time`. Returns when the sleeping harts may ask again.
  Cycle fill(uint64_t address, Cycle time);

  // Brings lines into the I-cache, one after the other. It takes the place of a prefetch under way.
  void prefetch(uint64_t address, unsigned lines, Cycle now);
  void prefetched(uint64_t address, Cycle time);
  bool prefetches() const { return awaits_prefetch_; }

  uint64_t fetches() const { return fetches_; }
  uint64_t misses() const { return misses_; }

 private:
  struct L0 {
    struct Entry {
      uint32_t line = 0;
      Cycle filled = 0;
      Cycle used = 0;
    };

    // One fetch a cycle. The minions of a window book their cycles one after the other.
    Cycle take_port(Cycle request);

    uint64_t port_taken = 0;  // a bit for each of the cycles that end at `port_end`
    Cycle port_end = 0;
    Cycle busy_until = 0;
    std::array<uint8_t, 32> hints{};
    std::array<Entry, 64> entries{};
  };

  Answer search(L0& l0, uint64_t address, Cycle request, Cycle now);
  void prefetch_next(Cycle time);

  ShireContext& shire_;
  unsigned neighbourhood_;
  bool always_hits_ = false;
  Cycle fetch_cycles_;
  uint64_t fetches_ = 0;
  uint64_t misses_ = 0;
  Cycle busy_until_ = 0;
  std::array<L0, 2> l0_;
  TagArray tags_;
  AddressRange to_prefetch_;
  bool awaits_prefetch_ = false;
};

inline Cycle InstructionCache::L0::take_port(Cycle request) {
  for (;; ++request) {
    if (request >= port_end) {
      const Cycle shift = request + 1 - port_end;
      port_taken = shift < 64 ? port_taken << shift : 0;
      port_end += shift;
    }
    const Cycle age = port_end - 1 - request;
    if (age >= 64) return request;
    if (!isa::bit(port_taken, age)) {
      port_taken |= uint64_t{1} << age;
      return request;
    }
  }
}

}  // namespace etsim::soc
