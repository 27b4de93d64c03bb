// Reading and writing runs of elements at any alignment and stride, on caches that are not coherent.
#pragma once

#include "kernels/et/lib/vector.hpp"

namespace etsim::kernels::et {

inline constexpr uint64_t kLineBytes = 64;
inline constexpr int64_t kFloatsPerLine = kLineBytes / sizeof(float);

template <class Number>
ETSIM_INLINE Number smaller(Number a, Number b) {
  return a < b ? a : b;
}

struct RowIndex {
  uint32_t i1;
  uint32_t i2;
  uint32_t i3;
};

// A divide takes 38 cycles, and in a decode step most indices need none.
ETSIM_INLINE uint32_t wrap(uint32_t index, int64_t size) {
  return index < size ? index : index % static_cast<uint32_t>(size);
}

// Returns the index along a dimension of this size, and leaves in `flat` the index over the slower ones.
ETSIM_INLINE uint32_t take_index(uint32_t& flat, int64_t size) {
  const uint32_t rest = flat < size ? 0 : flat / static_cast<uint32_t>(size);
  const uint32_t index = flat - rest * static_cast<uint32_t>(size);
  flat = rest;
  return index;
}

ETSIM_INLINE RowIndex row_index(const Tensor& tensor, uint32_t row) {
  const uint32_t i1 = take_index(row, tensor.ne[1]);
  const uint32_t i2 = take_index(row, tensor.ne[2]);
  return {i1, i2, row};
}

// The row that stands at `index` when the tensor is repeated.
ETSIM_INLINE RowIndex repeated(const Tensor& tensor, RowIndex index) {
  return {wrap(index.i1, tensor.ne[1]), wrap(index.i2, tensor.ne[2]), wrap(index.i3, tensor.ne[3])};
}

template <class Scalar>
ETSIM_INLINE Scalar read(uint64_t address) {
  return *reinterpret_cast<const Scalar*>(address);
}

// Writes one float at its line's home, where it cannot undo another hart's write to the same line.
ETSIM_INLINE void write_globally(uint64_t address, float value) {
  asm volatile("amoswapg.w x0, %0, (%1)" : : "r"(__builtin_bit_cast(uint32_t, value)), "r"(address));
}

struct Row {
  uint64_t address;
  uint64_t stride;

  ETSIM_INLINE Row from(int64_t element) const { return {address + element * stride, stride}; }
};

ETSIM_INLINE Row row_of(const Tensor& tensor, RowIndex index) {
  return {tensor.row_address(index.i1, index.i2, index.i3), tensor.nb[0]};
}

// Part of a row.
struct Chunk {
  RowIndex row;
  int64_t first;
  int64_t count;
};

ETSIM_INLINE Row row_of(const Tensor& tensor, const Chunk& chunk) {
  return row_of(tensor, chunk.row).from(chunk.first);
}

ETSIM_INLINE auto lane_offsets(uint64_t stride) {
  broadcast_integer(kScratch0, stride);
  multiply_integers(kScratch0, kScratch0, kLaneNumbers);
  return kScratch0;
}

inline constexpr uint64_t kConsecutiveHalves = window_indices(block_bytes(Type::f16), 0);

ETSIM_INLINE bool halves_fit_window(uint64_t address) {
  return address % kWindowBytes <= kWindowBytes - kLanes * block_bytes(Type::f16);
}

// Elements i to i + 7, unconverted.
template <Type kType, class V>
ETSIM_INLINE void load_bits(V vector, Row row, int64_t i) {
  constexpr uint64_t kBytes = block_bytes(kType);
  const uint64_t dense_address = row.address + i * kBytes;
  if constexpr (kType == Type::f16) {
    if (row.stride == kBytes && halves_fit_window(dense_address)) [[likely]] {
      gather_window_halves(vector, kConsecutiveHalves, dense_address);
    } else {
      gather_halves(vector, lane_offsets(row.stride), row.from(i).address);
    }
  } else if (row.stride == kBytes) [[likely]] {
    load_words(vector, dense_address);
  } else {
    gather_words(vector, lane_offsets(row.stride), row.from(i).address);
  }
}

// Elements i to i + 7, as floats.
template <Type kType = Type::f32, class V>
ETSIM_INLINE void load(V vector, Row row, int64_t i) {
  load_bits<kType>(vector, row, i);
  if constexpr (kType == Type::f16) half_to_float(vector, vector);
}

// Elements that this hart alone writes.
//
// The L1 writes back whole lines, so only the lines that lie wholly inside the run may go through it. The
// rest, the edges or all of a strided run, is stored at its home. A hart cannot read that part back.
template <Type kType = Type::f32>
class Output {
 public:
  ETSIM_INLINE Output(Row row, int64_t count) : row_(row) {
    if (row.stride != kBytes) return;
    own_begin_ = static_cast<int64_t>(-row.address % kLineBytes / kBytes);
    own_end_ = count - static_cast<int64_t>((row.address + count * kBytes) % kLineBytes / kBytes);
  }

  template <class V>
  ETSIM_INLINE void store_bits(V vector, int64_t i) const {
    const uint64_t dense_address = row_.address + i * kBytes;
    const bool all_owned = i >= own_begin_ && i + kLanes <= own_end_;
    if (all_owned && kType != Type::f16) [[likely]] {
      store_words(vector, dense_address);
    } else if (all_owned && halves_fit_window(dense_address)) {
      scatter_window_halves(vector, kConsecutiveHalves, dense_address);
    } else {
      store_lane_by_lane(vector, i);
    }
  }

  // Stores floats, converting the vector in place.
  template <class V>
  ETSIM_INLINE void store(V vector, int64_t i) const {
    if constexpr (kType == Type::f16) float_to_half(vector, vector);
    store_bits(vector, i);
  }

 private:
  static constexpr uint64_t kBytes = block_bytes(kType);

  template <class V>
  ETSIM_INLINE void store_lane_by_lane(V vector, int64_t i) const {
    const uint32_t active = current_mask();
    const uint32_t owned = active & lanes_below(own_end_ - i) & ~lanes_below(own_begin_ - i);
    const uint64_t address = row_.from(i).address;
    const auto offsets = lane_offsets(row_.stride);
    set_mask(owned);
    if constexpr (kType == Type::f16) {
      scatter_halves(vector, offsets, address);
      set_mask(active & ~owned);
      scatter_halves_globally(vector, offsets, address);
    } else {
      scatter_words(vector, offsets, address);
      set_mask(active & ~owned);
      scatter_words_globally(vector, offsets, address);
    }
    set_mask(active);
  }

  Row row_;
  int64_t own_begin_ = 0;  // the elements in lines of this hart's own
  int64_t own_end_ = 0;
};

// Copies `count` elements to the output's elements from `first` on. Equal types keep every bit.
template <Type kFrom, Type kTo>
ETSIM_INLINE void copy_elements(Row source, const Output<kTo>& output, int64_t first, int64_t count) {
  constexpr auto kValues = kScratch1;
  for_each_vector(count, [&](int64_t i) {
    if constexpr (kFrom == kTo) {
      load_bits<kFrom>(kValues, source, i);
      output.store_bits(kValues, first + i);
    } else {
      load<kFrom>(kValues, source, i);
      output.store(kValues, first + i);
    }
  });
}

}  // namespace etsim::kernels::et
