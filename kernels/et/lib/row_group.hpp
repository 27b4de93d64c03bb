// The workers of a shire that share a row, and sums and maxima over them.
//
// Each member stores its value in the L2 scratchpad, waits at the group's barrier, and reads all the values.
// These accesses pass the L1 by, so there is nothing to flush or evict. Two sets of slots take turns: a
// member can be one exchange ahead of another, but not two.
#pragma once

#include "kernels/et/lib/lines.hpp"
#include "kernels/et/lib/math.hpp"
#include "kernels/et/lib/shire_barrier.hpp"

namespace etsim::kernels::et {

ETSIM_INDEXED(scatter_words_locally, "fscwl.ps")

// The address is a multiple of 32.
template <class V>
ETSIM_INLINE void load_locally(V, uint64_t address) {
  asm volatile("flwl.ps f%0, (%1)" : : "i"(V::kRegister), "r"(address));
}

// Likewise, and the mask must be full.
template <class V>
ETSIM_INLINE void store_locally(V, uint64_t address) {
  asm volatile("fswl.ps f%0, (%1)" : : "i"(V::kRegister), "r"(address));
}

// A power of two of neighbouring minions. It uses a barrier below 16, and credit counter 0.
class RowGroup {
 public:
  static constexpr uint64_t kSetBytes = kMinionsPerShire * sizeof(float);
  static constexpr uint64_t kScratchpadBytes = kMinionsPerShire * kSetBytes;
  static constexpr uint32_t kWholeShire = 5;  // doublings

  ETSIM_INLINE RowGroup(Team shires, uint32_t doublings) : shires_(shires), doublings_(doublings) {}

  // A group grows while each row still gets one of its own, and its members have more than `enough` units.
  ETSIM_INLINE static RowGroup of(const void* environment, uint32_t rows, uint32_t row_units,
                                  uint32_t enough) {
    const Team shires = shires_of(environment);
    const uint32_t most = smaller(row_units, kMinionsPerShire);
    uint32_t doublings = 0;
#pragma GCC unroll 5
    for (uint32_t members = 2; members <= kMinionsPerShire; members *= 2) {
      if (members > most || rows > shires.size * (kMinionsPerShire / members) ||
          members / 2 * enough >= row_units)
        break;
      ++doublings;
    }
    return {shires, doublings};
  }

  ETSIM_INLINE uint32_t members() const { return 1U << doublings_; }
  ETSIM_INLINE uint32_t member() const { return minion_in_shire() & (members() - 1); }

  template <class Work>
  ETSIM_INLINE void for_each_row(uint32_t rows, Work work) const {
    for_each_item(shires_, minion_in_shire() >> doublings_, kMinionsPerShire >> doublings_, rows, work);
  }

  // This member's part. It is not empty in a group that `of` has made.
  ETSIM_INLINE Part part_of(uint32_t row, uint32_t row_units) const {
    const uint32_t first = member() * row_units >> doublings_;
    const uint32_t end = (member() + 1) * row_units >> doublings_;
    return {row, first, static_cast<int32_t>(end - first)};
  }

  // Both take in all lanes of every member's vector, and overwrite it. They also publish local stores.
  template <class V>
  ETSIM_INLINE float sum(V vector) {
    return reduce<false>(vector);
  }

  template <class V>
  ETSIM_INLINE float largest(V vector) {
    return reduce<true>(vector);
  }

 private:
  template <bool kLargest, class V>
  ETSIM_INLINE float reduce(V vector) {
    const auto over_lanes = [&] { return kLargest ? maximum_of_lanes(vector) : sum_of_lanes(vector); };
    const float own = over_lanes();
    if (doublings_ == 0) return own;

    const uint32_t group = minion_in_shire() >> doublings_;
    const uint64_t slots = kOwnScratchpad + (2 * group + turn_) * kSetBytes;
    turn_ ^= 1;
    broadcast(kScratch1, own);
    broadcast_integer(kScratch0, 0);
    set_mask(1);
    scatter_words_locally(kScratch1, kScratch0, slots + member() * sizeof(float));
    set_mask(kAllLanes);
    meet(group);

    broadcast(vector, kLargest ? -__builtin_inff() : 0);
    for_each_vector(members(), [&](int64_t i) {
      load_locally(kScratch1, slots + i * sizeof(float));
      kLargest ? maximum(vector, vector, kScratch1) : add(vector, vector, kScratch1);
    });
    return over_lanes();
  }

  ETSIM_INLINE void meet(uint32_t group) const {
    if (arrives_last(group, members()))
      release_first_harts(((uint64_t{1} << members()) - 1) << (group << doublings_));
    take_credit();
  }

  Team shires_;
  uint32_t doublings_;
  uint32_t turn_ = 0;
};

// Calls `work(part, group)` on a worker, for each of its parts.
template <class Work>
ETSIM_INLINE void share_among_groups(const void* environment, uint32_t rows, uint32_t row_units,
                                     uint32_t enough, Work work) {
  RowGroup group = RowGroup::of(environment, rows, row_units, enough);
  group.for_each_row(rows, [&](uint32_t row) { work(group.part_of(row, row_units), group); });
}

}  // namespace etsim::kernels::et
