// The dot products of two rows of Q8_0 weights with one F32 column.
//
// Two rows at once halve the loads of x: with 512 bytes of L1, x misses again for every row. They must be
// equally aligned within 32 bytes.
//
// A block's weights come in four pieces of eight. The one-cycle gather stays within an aligned window of 32
// bytes, and a block of 34 always reaches into a second window. So one piece takes the slow gather. Which
// piece depends on the quarter of the window in which the block starts, and each quarter has its own loop.
#pragma once

#include "kernels/et/lib/vector.hpp"

namespace etsim::kernels::et::stream {

inline constexpr int kPieces = kQ8Weights / kLanes;
inline constexpr int kPieceBytesOfX = kLanes * sizeof(float);
inline constexpr uint64_t kBlockBytesOfX = kQ8Weights * sizeof(float);
inline constexpr uint64_t kQuarterBytes = kWindowBytes / 4;
inline constexpr uint64_t kDriftPerBlock = kQ8BlockBytes - kWindowBytes;

template <int kPiece>
inline constexpr Vector<kPiece> kX;
template <int kPiece>
inline constexpr Vector<4 + kPiece> kPieceOffsets;
template <int kRow>
inline constexpr Vector<8 + kRow> kWeights;
template <int kRow>
inline constexpr Vector<10 + kRow> kScale;
template <int kRow>
inline constexpr Vector<12 + kRow> kBlockSum;
template <int kRow>
inline constexpr Vector<14 + kRow> kRowSum;

struct Cursor {
  uint64_t first_row;  // each row's current block
  uint64_t second_row;
  uint64_t x;
  uint64_t x_end;
};

template <int kPiece, int kSlowPiece, class V>
ETSIM_INLINE void load_piece(V weights, uint64_t block) {
  constexpr uint64_t kIndices = window_indices(1, kQ8ScaleBytes + kPiece * kLanes);
  if constexpr (kPiece == kSlowPiece) {
    gather_bytes(weights, kPieceOffsets<kPiece>, block);
  } else {
    gather_window_bytes(weights, kIndices, kPiece < kSlowPiece ? block : block + kWindowBytes);
  }
}

template <int kPiece, int kSlowPiece>
ETSIM_INLINE void add_pieces_from(const Cursor& cursor) {
  load_piece<kPiece, kSlowPiece>(kWeights<0>, cursor.first_row);
  load_piece<kPiece, kSlowPiece>(kWeights<1>, cursor.second_row);
  integer_to_float(kWeights<0>, kWeights<0>);
  integer_to_float(kWeights<1>, kWeights<1>);
  if constexpr (kPiece == 0) {
    multiply(kBlockSum<0>, kWeights<0>, kX<kPiece>);
    multiply(kBlockSum<1>, kWeights<1>, kX<kPiece>);
  } else {
    multiply_add(kBlockSum<0>, kWeights<0>, kX<kPiece>, kBlockSum<0>);
    multiply_add(kBlockSum<1>, kWeights<1>, kX<kPiece>, kBlockSum<1>);
  }
  if constexpr (kPiece + 1 < kPieces) add_pieces_from<kPiece + 1, kSlowPiece>(cursor);
}

template <int kSlowPiece>
ETSIM_INLINE void add_block(Cursor& cursor) {
  load_words<0 * kPieceBytesOfX>(kX<0>, cursor.x);
  load_words<1 * kPieceBytesOfX>(kX<1>, cursor.x);
  load_words<2 * kPieceBytesOfX>(kX<2>, cursor.x);
  load_words<3 * kPieceBytesOfX>(kX<3>, cursor.x);
  gather_window_halves(kScale<0>, 0, cursor.first_row);
  gather_window_halves(kScale<1>, 0, cursor.second_row);
  add_pieces_from<0, kSlowPiece>(cursor);
  half_to_float(kScale<0>, kScale<0>);
  half_to_float(kScale<1>, kScale<1>);
  multiply_add(kRowSum<0>, kBlockSum<0>, kScale<0>, kRowSum<0>);
  multiply_add(kRowSum<1>, kBlockSum<1>, kScale<1>, kRowSum<1>);
  cursor.first_row += kQ8BlockBytes;
  cursor.second_row += kQ8BlockBytes;
  cursor.x += kBlockBytesOfX;
}

// Adds the next blocks, as long as they start in this quarter of a window.
template <int kQuarter>
ETSIM_INLINE void add_quarter(Cursor& cursor) {
  const uint64_t start = cursor.first_row % kWindowBytes - kQuarter * kQuarterBytes;
  if (start >= kQuarterBytes) return;
  const uint64_t blocks = (kQuarterBytes - start) / kDriftPerBlock;
  const uint64_t stop = smaller(cursor.x + blocks * kBlockBytesOfX, cursor.x_end);
  while (cursor.x != stop) add_block<kPieces - 1 - kQuarter>(cursor);
}

// Leaves each row's eight partial sums in its kRowSum. Calls `before_blocks(cursor)` once for every 16
// blocks.
template <class Hook>
ETSIM_INLINE void multiply_two_rows(q8_0 /*format*/, Cursor cursor, Hook before_blocks) {
  add_integer<kQ8ScaleBytes>(kPieceOffsets<0>, kLaneNumbers);
  add_integer<kLanes>(kPieceOffsets<1>, kPieceOffsets<0>);
  add_integer<kLanes>(kPieceOffsets<2>, kPieceOffsets<1>);
  add_integer<kLanes>(kPieceOffsets<3>, kPieceOffsets<2>);
  broadcast(kRowSum<0>, 0);
  broadcast(kRowSum<1>, 0);
  while (cursor.x != cursor.x_end) {
    before_blocks(cursor);
    add_quarter<0>(cursor);
    add_quarter<1>(cursor);
    add_quarter<2>(cursor);
    add_quarter<3>(cursor);
  }
}

}  // namespace etsim::kernels::et::stream
