// Dot products in tiles, whose rows and columns share their loads.
#include "kernels/host/simd.hpp"
#include "kernels/host/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/host/simd_products.cpp"
#include <hwy/foreach_target.h>  // must come before Highway's other headers

#include "kernels/host/simd_lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace etsim::kernels::host::simd::HWY_NAMESPACE {

template <Type kType, class Tag>
HWY_INLINE hn::Vec<Tag> load(Tag tag, const std::byte* row, size_t i) {
  if constexpr (kType == Type::f32) {
    return hn::LoadU(tag, reinterpret_cast<const float*>(row) + i);
  } else if constexpr (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) {
    // The processor's own conversion. It differs only in the sign of zeros and the bits of NaNs.
    const hn::Rebind<hwy::float16_t, Tag> halves;
    const auto value =
        hn::PromoteTo(tag, hn::LoadU(halves, reinterpret_cast<const hwy::float16_t*>(row) + i));
    return hn::IfThenZeroElse(hn::Lt(hn::Abs(value), hn::Set(tag, widen(kSmallestNormalHalf))), value);
  } else {
    return load_halves(tag, reinterpret_cast<const uint16_t*>(row) + i);
  }
}

// A tile's operands and results.
struct Tile {
  const std::byte* weights;
  size_t weight_stride;
  const std::byte* x;
  size_t x_stride;
  size_t length;
  float* out;
  size_t out_stride;
};

// A tile's rows are too short, and too close together, for the processor to learn what comes next.
template <size_t kRows>
HWY_INLINE void prefetch_next_tile(const Tile& tile, size_t offset, size_t bytes) {
  constexpr size_t kLineBytes = 64;
  const uintptr_t next = reinterpret_cast<uintptr_t>(tile.weights) + kRows * (tile.weight_stride + offset);
  HWY_UNROLL(4)
  for (size_t i = 0; i < kRows * bytes; i += kLineBytes)
    __builtin_prefetch(reinterpret_cast<const void*>(next + i));
}

#if HWY_TARGET != HWY_SCALAR
// In each four lanes, adds the upper two to the lower two, and interleaves a's sums with b's by `Unit`.
template <class Unit>
HWY_INLINE Floats fold_together(Floats a, Floats b) {
  const hn::Repartition<Unit, Widest> units;
  const auto lower = hn::InterleaveLower(units, hn::BitCast(units, a), hn::BitCast(units, b));
  const auto upper = hn::InterleaveUpper(units, hn::BitCast(units, a), hn::BitCast(units, b));
  return hn::Add(hn::BitCast(kFloats, lower), hn::BitCast(kFloats, upper));
}

template <class Tag>
HWY_INLINE void add_fours(Tag tag, hn::Vec<Tag> fours, float* out) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    hn::StoreU(hn::Add(hn::LoadU(tag, out), fours), tag, out);
  } else {
    const hn::Half<Tag> half;
    add_fours(half, hn::Add(hn::LowerHalf(half, fours), hn::UpperHalf(half, fours)), out);
  }
}
#endif

// out[r] += the lanes of sums[r]. With short rows this is much of the work, so four share their shuffles.
template <size_t kRows>
HWY_INLINE void add_lanes(const Floats* sums, float* out) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (kRows == 4) {
    const Floats fours =
        fold_together<double>(fold_together<float>(sums[0], sums[1]), fold_together<float>(sums[2], sums[3]));
    return add_fours(kFloats, fours, out);
  }
#endif
  for (size_t r = 0; r < kRows; ++r) out[r] += sum_of_lanes(sums[r]);
}

template <Type kType>
HWY_NOINLINE float product_of_tail(const std::byte* weights, const std::byte* x, size_t first,
                                   size_t length) {
  return finish_reduction(kFloats, hn::Zero(kFloats), first, length, Sum(),
                          [=](auto tag, size_t i, auto sum) HWY_ATTR {
                            return hn::MulAdd(load<kType>(tag, weights, i), load<Type::f32>(tag, x, i), sum);
                          });
}

template <Type kType, size_t kRows, size_t kColumns, bool kPrefetch>
HWY_NOINLINE void add_dense_tile(const Tile& tile) {
  Floats sums[kColumns * kRows];
  HWY_UNROLL(12)
  for (Floats& sum : sums) sum = hn::Zero(kFloats);
  const size_t whole = tile.length - tile.length % kLanes;
  for (size_t i = 0; i < whole; i += kLanes) {
    if (kPrefetch) prefetch_next_tile<kRows>(tile, i * block_bytes(kType), kLanes * block_bytes(kType));
    Floats x[kColumns];
    HWY_UNROLL(4)
    for (size_t c = 0; c < kColumns; ++c) x[c] = load<Type::f32>(kFloats, tile.x + c * tile.x_stride, i);
    HWY_UNROLL(4)
    for (size_t r = 0; r < kRows; ++r) {
      const Floats weights = load<kType>(kFloats, tile.weights + r * tile.weight_stride, i);
      HWY_UNROLL(4)
      for (size_t c = 0; c < kColumns; ++c)
        sums[c * kRows + r] = hn::MulAdd(weights, x[c], sums[c * kRows + r]);
    }
  }
  HWY_UNROLL(4)
  for (size_t c = 0; c < kColumns; ++c) add_lanes<kRows>(&sums[c * kRows], tile.out + c * tile.out_stride);
  if (whole == tile.length) return;
  for (size_t c = 0; c < kColumns; ++c) {
    for (size_t r = 0; r < kRows; ++r) {
      tile.out[c * tile.out_stride + r] += product_of_tail<kType>(
          tile.weights + r * tile.weight_stride, tile.x + c * tile.x_stride, whole, tile.length);
    }
  }
}

// The vector units are the bottleneck here, so the scales come from a table, by loads alone.
template <size_t kRows, bool kPrefetch>
HWY_NOINLINE void add_q8_0_tile(const Tile& tile) {
  const float* scales = widened_halves();
  Floats sums[kRows];
  HWY_UNROLL(4)
  for (Floats& sum : sums) sum = hn::Zero(kFloats);
  for (size_t first = 0, offset = 0; first < tile.length; first += kQ8Weights, offset += kQ8BlockBytes) {
    if (kPrefetch) prefetch_next_tile<kRows>(tile, offset, kQ8BlockBytes);
    HWY_UNROLL(4)
    for (size_t r = 0; r < kRows; ++r) {
      const std::byte* block = tile.weights + r * tile.weight_stride + offset;
      Floats sum = hn::Mul(load_q8_0(block, 0), load<Type::f32>(kFloats, tile.x, first));
      HWY_UNROLL(8)
      for (size_t i = kLanes; i < kQ8Weights; i += kLanes) {
        sum = hn::MulAdd(load_q8_0(block, i), load<Type::f32>(kFloats, tile.x, first + i), sum);
      }
      sums[r] = hn::MulAdd(sum, hn::Set(kFloats, scales[scale_of_q8_0(block)]), sums[r]);
    }
  }
  add_lanes<kRows>(sums, tile.out);
}

using AddTile = void (*)(const Tile&);

template <size_t kRows, bool kPrefetch>
AddTile column_tile(Type type) {
  if (type == Type::q8_0) return add_q8_0_tile<kRows, kPrefetch>;
  if (type == Type::f16) return add_dense_tile<Type::f16, kRows, 1, kPrefetch>;
  return add_dense_tile<Type::f32, kRows, 1, kPrefetch>;
}

void add_products(const Rows& weights, const Rows& x, size_t length, float* out, size_t out_stride) {
  const auto tile_at = [&](size_t r, size_t c) {
    return Tile{weights.first + r * weights.stride, weights.stride, x.first + c * x.stride, x.stride, length,
                out + c * out_stride + r,           out_stride};
  };
  const size_t tiled_rows = optimisations.product_tiles ? weights.count - weights.count % kTileRows : 0;
  const size_t tiled_columns = weights.type == Type::f32 ? x.count - x.count % kTileColumns : 0;
  for (size_t c = 0; c < tiled_columns; c += kTileColumns) {
    for (size_t r = 0; r < tiled_rows; r += kTileRows) {
      add_dense_tile<Type::f32, kTileRows, kTileColumns, false>(tile_at(r, c));
    }
  }
  for (size_t c = tiled_columns; c < x.count; ++c) {
    const AddTile add_tile = c == 0 && optimisations.weight_prefetch
                                 ? column_tile<kTileRows, true>(weights.type)
                                 : column_tile<kTileRows, false>(weights.type);
    for (size_t r = 0; r < tiled_rows; r += kTileRows) add_tile(tile_at(r, c));
  }
  const AddTile add_one = column_tile<1, false>(weights.type);
  for (size_t r = tiled_rows; r < weights.count; ++r) {
    for (size_t c = 0; c < x.count; ++c) add_one(tile_at(r, c));
  }
}

template <Type kType, size_t kVectors, class Tag>
HWY_INLINE void add_scaled_columns(Tag tag, const Rows& rows, const float* factors, size_t first,
                                   float* out) {
  hn::Vec<Tag> sums[kVectors];
  HWY_UNROLL(4)
  for (auto& sum : sums) sum = hn::Zero(tag);
  for (size_t r = 0; r < rows.count; ++r) {
    HWY_UNROLL(4)
    for (size_t v = 0; v < kVectors; ++v) {
      const auto values = load<kType>(tag, rows.first + r * rows.stride, first + v * kLanes);
      sums[v] = hn::MulAdd(values, hn::Set(tag, factors[r]), sums[v]);
    }
  }
  HWY_UNROLL(4)
  for (size_t v = 0; v < kVectors; ++v) {
    float* to = out + first + v * kLanes;
    hn::StoreU(hn::Add(hn::LoadU(tag, to), sums[v]), tag, to);
  }
}

template <Type kType>
void add_scaled_rows_of(const Rows& rows, const float* factors, size_t length, float* out) {
  size_t first = 0;
  for (; first + 4 * kLanes <= length; first += 4 * kLanes)
    add_scaled_columns<kType, 4>(kFloats, rows, factors, first, out);
  cascade(first, length,
          [&](auto tag, size_t i) HWY_ATTR { add_scaled_columns<kType, 1>(tag, rows, factors, i, out); });
}

void add_scaled_rows(const Rows& rows, const float* factors, size_t length, float* out) {
  if (rows.type == Type::f16) return add_scaled_rows_of<Type::f16>(rows, factors, length, out);
  add_scaled_rows_of<Type::f32>(rows, factors, length, out);
}

}  // namespace etsim::kernels::host::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace etsim::kernels::host::simd {

// clang-format off
ETSIM_DISPATCH(void, add_products,
               (const Rows& weights, const Rows& x, size_t length, float* out, size_t out_stride),
               (weights, x, length, out, out_stride))
ETSIM_DISPATCH(void, add_scaled_rows,
               (const Rows& rows, const float* factors, size_t length, float* out),
               (rows, factors, length, out))
// clang-format on

}  // namespace etsim::kernels::host::simd
#endif
