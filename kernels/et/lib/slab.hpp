// 64 floats at a time, in eight vectors, so that loads and conversions overlap.
#pragma once

#include "kernels/et/lib/row.hpp"

namespace etsim::kernels::et {

inline constexpr int kSlabVectors = 8;
inline constexpr int64_t kSlabElements = int64_t{kSlabVectors} * kLanes;

template <int kFirstVector>
struct Slab {
  // Calls `body.operator()<n>(vector)` for each of its vectors.
  template <int kIndex = 0, class Body>
  ETSIM_INLINE static void each(Body body) {
    body.template operator()<kIndex>(Vector<kFirstVector + kIndex>{});
    if constexpr (kIndex + 1 < kSlabVectors) each<kIndex + 1>(body);
  }

  template <int kIndex>
  static constexpr Vector<kFirstVector + kIndex> kAt{};

  ETSIM_INLINE static void clear() {
    each([]<int>(auto vector) { broadcast(vector, 0); });
  }

  ETSIM_INLINE static void load_whole(uint64_t address) {
    each([&]<int kIndex>(auto vector) { load_words<kIndex * kWindowBytes>(vector, address); });
  }

  ETSIM_INLINE static void store_whole(uint64_t address) {
    each([&]<int kIndex>(auto vector) { store_words<kIndex * kWindowBytes>(vector, address); });
  }

  // Up to 64 of `count` dense elements, followed by zeros.
  template <Type kType>
  ETSIM_INLINE static void load(uint64_t address, int64_t count) {
    constexpr uint64_t kVectorBytes = kLanes * block_bytes(kType);
    if (count < kSlabElements || address % kVectorBytes != 0) [[unlikely]] {
      gather<kType>(address, count);
    } else if constexpr (kType == Type::f16) {
      each([&]<int kIndex>(auto vector) {
        gather_window_halves(vector, kConsecutiveHalves, address + kIndex * kVectorBytes);
      });
    } else {
      load_whole(address);
    }
    if constexpr (kType == Type::f16) each([]<int>(auto vector) { half_to_float(vector, vector); });
  }

 private:
  template <Type kType>
  [[gnu::noinline]] static void gather(uint64_t address, int64_t count) {
    clear();
    const auto offsets = lane_offsets(block_bytes(kType));
    each([&]<int kIndex>(auto vector) {
      const uint64_t first = address + kIndex * block_bytes(kType) * kLanes;
      set_mask(lanes_below(count - int64_t{kIndex} * kLanes));
      if constexpr (kType == Type::f16) {
        gather_halves(vector, offsets, first);
      } else {
        gather_words(vector, offsets, first);
      }
    });
    set_mask(kAllLanes);
  }
};

}  // namespace etsim::kernels::et
