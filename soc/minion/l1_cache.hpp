// The arrays of a minion's L1. It holds its own bytes, and nothing keeps them up to date.
#pragma once

#include <array>
#include <bit>
#include <span>

#include "soc/arch/kernel_abi.hpp"
#include "soc/arch/line.hpp"
#include "soc/support/arena.hpp"
#include "soc/support/prefetch.hpp"
#include "soc/timing/tag_array.hpp"

namespace etsim::soc {

class L1Cache {
 public:
  struct alignas(64) Set {
    std::array<uint64_t, kWays> lines{kNoLine, kNoLine, kNoLine, kNoLine};
    Recency recency;
    uint8_t dirty = 0;
    uint8_t handled = 0;  // a miss handler has, or lately had, the way
    uint8_t locked = 0;
    std::array<uint8_t, kWays> handlers{};

    // As a mask, which is 0 on a miss.
    unsigned way_holding(uint64_t line) const {
#if ETSIM_HOST_SIMD
      const __m256i tags = _mm256_load_si256(reinterpret_cast<const __m256i*>(lines.data()));
      return _mm256_movemask_pd(
          (__m256d)_mm256_cmpeq_epi64(tags, _mm256_set1_epi64x(static_cast<int64_t>(line))));
#else
      unsigned ways = 0;
      for (unsigned way = 0; way < kWays; ++way) ways |= unsigned{lines[way] == line} << way;
      return ways;
#endif
    }

    unsigned victim() const {
      if ((way_holding(kNoLine) | locked) == 0) return recency.oldest();
      const unsigned unlocked = locked == 15 ? 15 : 15 & ~locked;
      const unsigned empty = way_holding(kNoLine) & unlocked;
      return recency.oldest(empty != 0 ? empty : unlocked);
    }

    void invalidate(unsigned way) {
      lines[way] = kNoLine;
      dirty &= ~(1U << way);
      locked &= ~(1U << way);
    }
  };

  L1Cache(unsigned hart_bytes, Arena& arena)
      : hart_sets_(hart_bytes / kLineBytes / kWays),
        sets_(arena.array<Set>(8 * hart_sets_)),
        data_(arena.array<Line>(sets_.size() * kWays)) {
    set_mode(L1Mode::scratchpad);
  }

  void reset() {
    std::ranges::fill(sets_, Set{});
    set_mode(L1Mode::scratchpad);
  }

  void set_mode(L1Mode mode) {
    const unsigned n = hart_sets_;
    switch (mode) {
      case L1Mode::shared: shares_ = {{{0, 8 * n - 1}, {0, 8 * n - 1}}}; break;
      case L1Mode::split: shares_ = {{{0, 4 * n - 1}, {7 * n, n - 1}}}; break;
      case L1Mode::scratchpad: shares_ = {{{6 * n, n - 1}, {7 * n, n - 1}}};
    }
  }

  unsigned index_of(unsigned thread, uint64_t address) const {
    return shares_[thread].first + (address / kLineBytes & shares_[thread].mask);
  }
  // The sets that the harts have at launch.
  void prefetch() const {
    prefetch_bytes<4 * sizeof(Set)>(&sets_[shares_[0].first]);
    prefetch_bytes<4 * kWays * sizeof(Line)>(&data_[shares_[0].first * kWays]);
  }
  unsigned sets() const { return sets_.size(); }
  unsigned second_hart_first_set() const { return 7 * hart_sets_; }
  Set& set(unsigned index) { return sets_[index]; }
  Line& data(unsigned index, unsigned way) { return data_[index * kWays + way]; }

 private:
  struct Share {
    unsigned first;
    unsigned mask;
  };

  unsigned hart_sets_;
  std::array<Share, kHartsPerMinion> shares_{};
  std::span<Set> sets_;
  std::span<Line> data_;
};

}  // namespace etsim::soc
