// The tags of a four-way cache with least-recently-used replacement.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>

#include "soc/arch/line.hpp"
#include "soc/isa/host_simd.hpp"
#include "soc/support/arena.hpp"
#include "soc/support/prefetch.hpp"

namespace etsim::soc {

inline constexpr unsigned kWays = 4;

// The order in which a set's ways were used: two bits each, the oldest lowest.
class Recency {
 public:
  void touch(unsigned way) { order_ = kTouched[order_][way]; }

  unsigned oldest() const { return order_ & 3; }
  // The oldest of the ways in the mask, which must not be empty.
  unsigned oldest(unsigned ways) const {
    unsigned order = order_;
    while ((ways >> (order & 3) & 1) == 0) order >>= 2;
    return order & 3;
  }

 private:
  static constexpr auto kTouched = [] {
    std::array<std::array<uint8_t, kWays>, 256> table{};
    for (unsigned order = 0; order < table.size(); ++order) {
      for (unsigned way = 0; way < kWays; ++way) {
        unsigned others = 0;
        for (unsigned rank = kWays; rank-- > 0;) {
          if ((order >> 2 * rank & 3) != way) others = others << 2 | (order >> 2 * rank & 3);
        }
        table[order][way] = static_cast<uint8_t>(others | way << 6);
      }
    }
    return table;
  }();

  uint8_t order_ = 0b11'10'01'00;
};

// Holds lines of DRAM. An entry is 4 * set + way.
class TagArray {
 public:
  static constexpr unsigned kAbsent = ~0U;

  struct Victim {
    unsigned entry;
    uint64_t address;  // kNoLine if the way was empty
    bool dirty;
  };

  // The set is chosen by the address bits from `index_shift` up.
  TagArray(uint64_t bytes, unsigned index_shift, Arena& arena)
      : sets_(arena.array<Set>(bytes / kLineBytes / kWays)),
        set_mask_(sets_.size() - 1),
        index_shift_(index_shift) {}

  unsigned entries() const { return sets_.size() * kWays; }
  void prefetch(uint64_t address) const { prefetch_bytes(&sets_[set_of(address)]); }

  unsigned find(uint64_t address) const {
    const unsigned set = set_of(address);
    const unsigned ways = ways_holding(sets_[set], tag_of(address));
    return ways == 0 ? kAbsent : set * kWays + std::countr_zero(ways);
  }

  unsigned oldest(uint64_t address) const {
    return set_of(address) * kWays + sets_[set_of(address)].recency.oldest();
  }
  void touch(unsigned entry) { sets_[entry / kWays].recency.touch(entry % kWays); }
  bool is_dirty(unsigned entry) const { return (sets_[entry / kWays].dirty >> entry % kWays & 1) != 0; }
  void set_dirty(unsigned entry, bool dirty) {
    uint8_t& ways = sets_[entry / kWays].dirty;
    ways = (ways & ~(1U << entry % kWays)) | unsigned{dirty} << entry % kWays;
  }
  void invalidate(unsigned entry) {
    sets_[entry / kWays].tags[entry % kWays] = kEmpty;
    set_dirty(entry, false);
  }
  uint64_t address_of(unsigned entry) const {
    const uint32_t tag = sets_[entry / kWays].tags[entry % kWays];
    return tag == kEmpty ? kNoLine : kDramBase + uint64_t{tag} * kLineBytes;
  }

  // Installs a line that is absent, clean.
  Victim allocate(uint64_t address) {
    Set& set = sets_[set_of(address)];
    const unsigned empty = ways_holding(set, kEmpty);
    const unsigned way = set.recency.oldest(empty != 0 ? empty : 15);
    const unsigned entry = set_of(address) * kWays + way;
    const Victim victim{entry, address_of(entry), is_dirty(entry)};
    set.tags[way] = tag_of(address);
    set.dirty &= ~(1U << way);
    set.recency.touch(way);
    used_ = true;
    return victim;
  }

  template <class Visitor>
  void for_each_dirty(Visitor&& visit) const {
    for (unsigned set = 0; used_ && set < sets_.size(); ++set) {
      for (unsigned ways = sets_[set].dirty; ways != 0; ways &= ways - 1)
        visit(set * kWays + std::countr_zero(ways));
    }
  }

  std::span<const std::byte> state() const { return std::as_bytes(sets_); }
  void restore(std::span<const std::byte> state) {
    std::ranges::copy(state, std::as_writable_bytes(sets_).begin());
    used_ = true;
  }

  void clear() {
    if (std::exchange(used_, false)) std::ranges::fill(sets_, Set{});
  }

 private:
  static constexpr uint32_t kEmpty = 0;  // the firmware's first line, which no kernel can touch

  struct Set {
    std::array<uint32_t, kWays> tags{};
    Recency recency;
    uint8_t dirty = 0;
  };

  static uint32_t tag_of(uint64_t address) {
    return static_cast<uint32_t>((address - kDramBase) / kLineBytes);
  }
  unsigned set_of(uint64_t address) const { return address >> index_shift_ & set_mask_; }

  static unsigned ways_holding(const Set& set, uint32_t tag) {
#if ETSIM_HOST_SIMD
    const __m128i tags = _mm_loadu_si128(reinterpret_cast<const __m128i*>(set.tags.data()));
    return _mm_movemask_ps((__m128)_mm_cmpeq_epi32(tags, _mm_set1_epi32(static_cast<int>(tag))));
#else
    unsigned ways = 0;
    for (unsigned way = 0; way < kWays; ++way) ways |= unsigned{set.tags[way] == tag} << way;
    return ways;
#endif
  }

  std::span<Set> sets_;
  uint64_t set_mask_;
  unsigned index_shift_;
  bool used_ = false;
};

}  // namespace etsim::soc
