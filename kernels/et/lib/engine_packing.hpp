// Packing a block's rows into tiles in the L2 scratchpad. All the minions of a shire share each job.
//
// Tensor stores write the tiles and tensor loads read them, so no L1 ever holds a copy.
#pragma once

#include "kernels/et/lib/dequantise.hpp"
#include "kernels/et/lib/engine_crew.hpp"

namespace etsim::kernels::et::dense {

// The tiles of 16 rows follow each other along the depth.
struct Tiles {
  uint64_t address;
  uint32_t steps;

  ETSIM_INLINE uint64_t of_row(uint32_t row) const {
    return address + (row / kEngineTileRows * steps * kEngineTileRows + row % kEngineTileRows) * kLineBytes;
  }
};

// Conversions go through 16 vectors at a time.
inline constexpr int kBatchVectors = 16;
inline constexpr uint32_t kBatchElements = kBatchVectors * kLanes;
inline constexpr int kFirstBatchRegister = 16;

template <int kIndex>
inline constexpr Register<kFirstBatchRegister + kIndex> kBatch;
inline constexpr Register<0> kLowLanes;

ETSIM_BINARY(and_bits, "fand.pi")
ETSIM_BINARY(maximum_of_integers, "fmax.pi")
ETSIM_UNARY(pack_halves, "fpackreph.pi")  // into both halves of the vector
ETSIM_TERNARY(select, "fcmov.ps")         // a ? b : c

ETSIM_INLINE void prepare_low_lanes() {
  broadcast_integer(kLowLanes, 0);
  set_mask(0x0f);
  broadcast_integer(kLowLanes, 1);
  set_mask(kAllLanes);
}

// Starts a miss, and does not wait for it.
ETSIM_INLINE void touch(uint64_t address) { asm volatile("lb x0, 0(%0)" : : "r"(address)); }

template <bool kHalves>
inline constexpr uint32_t kLineElements = kLineBytes / (kHalves ? 2 : 4);

// Stores the batch's first elements as part of a row, and returns where the next batch goes.
template <bool kHalves>
ETSIM_INLINE uint64_t store_batch(uint64_t line, uint32_t elements) {
  if constexpr (kHalves) {
    unrolled<kBatchVectors>([]<int kIndex> { float_to_half(kBatch<kIndex>, kBatch<kIndex>); });
    unrolled<kBatchVectors>([]<int kIndex> { pack_halves(kBatch<kIndex>, kBatch<kIndex>); });
    unrolled<kBatchVectors / 2>(
        []<int kPair> { select(kBatch<2 * kPair>, kLowLanes, kBatch<2 * kPair>, kBatch<2 * kPair + 1>); });
  }
  tensor::store_registers(kFirstBatchRegister, kHalves ? 2 : 1, line, kEngineTileBytes,
                          divided_up(elements, kLineElements<kHalves>));
  return line + kBatchElements / kLineElements<kHalves> * kEngineTileBytes;
}

inline constexpr int kBatchBlocks = kBatchElements / kQ8Weights;
inline constexpr int kPieces = kQ8Weights / kLanes;

template <int kBlock>
inline constexpr Register<1 + kBlock> kScale;
template <int kBlock>
inline constexpr Register<1 + kBatchBlocks + kBlock> kBytes;

// Up to four blocks. A one-cycle gather stays within 32 aligned bytes, so the weights pass through `aligned`.
ETSIM_INLINE void expand_blocks(uint64_t source, uint32_t blocks, uint64_t aligned) {
  unrolled<kBatchBlocks>(blocks, [&]<int kBlock> {
    gather_window_halves(kScale<kBlock>, 0, source + kBlock * kQ8BlockBytes);
    load_words<kBlock * kQ8BlockBytes + kQ8ScaleBytes>(kBytes<kBlock>, source);
  });
  tensor::wait<tensor::Event::store>();
  unrolled<kBatchBlocks>([&]<int kBlock> {
    store_words(kBytes<kBlock>, aligned);
    unrolled<kPieces>([&]<int kPiece> {
      gather_window_bytes(kBatch<kBlock * kPieces + kPiece>, window_indices(1, 0), aligned + kPiece * kLanes);
    });
  });
}

ETSIM_INLINE void scale_blocks() {
  unrolled<kBatchBlocks>([]<int kBlock> { half_to_float(kScale<kBlock>, kScale<kBlock>); });
  unrolled<kBatchVectors>([]<int kIndex> { integer_to_float(kBatch<kIndex>, kBatch<kIndex>); });
  unrolled<kBatchVectors>(
      []<int kIndex> { multiply(kBatch<kIndex>, kBatch<kIndex>, kScale<kIndex / kPieces>); });
}

inline constexpr Register<7> kPackingLanes;  // the usual lane numbers lie in the batch

// Up to a batch of weights in nibbles, from weight `first` of the block at `source` on.
template <class Layout>
ETSIM_INLINE void expand_nibbles(uint64_t source, uint32_t first, uint32_t count) {
  using Block = NibbleBlock<Layout, Register<5>, Register<6>, Register<7>>;
  constexpr int kLowRuns = kBatchElements / kRunWeights / 2;
  const auto unpack = []<int kRun>(const Block& block, uint32_t weight, bool has_factors) {
    constexpr int kLow = kFirstBatchRegister + Layout::kNibbles.low_run(kRun) / kLanes;
    constexpr int kHigh = kLow + Layout::kNibbles.distance / kLanes;
    if constexpr (kRun == 0) tensor::wait<tensor::Event::store>();
    block.unpack(TwoRuns<Register<kLow>, Register<kLow + 1>, Register<kHigh>, Register<kHigh + 1>>{}, weight,
                 has_factors);
  };
  if constexpr (Block::kLowRuns == 1) {
    unrolled<kLowRuns>(count / Layout::kFormat.elements, [&]<int kRun> {
      unpack.template operator()<kRun>(Block(source + kRun * Layout::kFormat.bytes), 0, false);
    });
  } else {
    const Block block(source);
    unrolled<kLowRuns>([&]<int kRun> {
      unpack.template operator()<kRun>(block, first + Layout::kNibbles.low_run(kRun),
                                       kRun % Block::kRunsTogether != 0);
    });
  }
}

// Quantised rows become floats or halves. Each minion takes an equal run of batches.
template <class Layout, bool kHalves>
ETSIM_INLINE void pack_quantised(Crew& crew, const Rows& rows, uint32_t depth, Tiles tiles) {
  constexpr uint32_t kElements = Layout::kFormat.elements;
  constexpr uint32_t kBlockBytes = Layout::kFormat.bytes;
  constexpr uint32_t kBatchesInPiece = 6;
  if (InNibbles<Layout> && crew.works()) {
    tensor::wait<tensor::Event::store>();
    prepare_lane_numbers();
    or_bits(kPackingLanes, kLaneNumbers, kLaneNumbers);
  }
  uint8_t buffer[2 * kWindowBytes];
  const uint64_t aligned = (reinterpret_cast<uint64_t>(buffer) + kWindowBytes - 1) & -kWindowBytes;
  const uint32_t in_row = divided_up(depth, kBatchElements);
  uint32_t row = rows.count * in_row * crew.minion() / kMinionsPerShire;
  uint32_t left = rows.count * in_row * (crew.minion() + 1) / kMinionsPerShire - row;
  uint32_t batch = take_index(row, in_row);
  while (left != 0) {
    const uint32_t batches = smaller(smaller(left, in_row - batch), kBatchesInPiece);
    uint32_t elements = smaller(batches * kBatchElements, depth - batch * kBatchElements);
    uint64_t source = rows.address + row * rows.stride + batch * kBatchElements / kElements * kBlockBytes;
    uint32_t first = batch * kBatchElements % kElements;
    const uint64_t last_byte = source + divided_up(first + elements, kElements) * kBlockBytes - 1;
    uint64_t line = tiles.of_row(row) + batch * (kBatchElements / kLineElements<kHalves>)*kEngineTileBytes;
    crew.fetch_bytes(source, last_byte + 1 - source);
    while (crew.works() && elements != 0) {
      const uint32_t count = smaller(elements, kBatchElements);
      if constexpr (InNibbles<Layout>) {
        expand_nibbles<Layout>(source, first, count);
      } else {
        expand_blocks(source, count / kQ8Weights, aligned);
      }
      source += (first + kBatchElements) / kElements * kBlockBytes;
      first = (first + kBatchElements) % kElements;
      touch(smaller(source + kLineBytes, last_byte));
      touch(smaller(source + 2 * kLineBytes, last_byte));
      if constexpr (!InNibbles<Layout>) scale_blocks();
      line = store_batch<kHalves>(line, count);
      elements -= count;
    }
    left -= batches;
    batch += batches;
    if (batch == in_row) {
      batch = 0;
      ++row;
    }
  }
  asm volatile("" : : "m"(buffer));
}

inline constexpr int kExponentShift = 23;
inline constexpr int kExponentBias = 127;

ETSIM_INLINE uint32_t power_of_two(int exponent) { return (exponent + kExponentBias) << kExponentShift; }

// Stores a row times 2^shift as halves, and returns the exponent of its largest element.
ETSIM_INLINE int narrow_row(Crew& crew, bool fetches, uint64_t source, uint32_t depth, int shift,
                            uint64_t line) {
  constexpr Register<1> kFactor;
  constexpr Register<2> kLargest;
  constexpr uint32_t kPieceElements = 2 * kBatchElements;
  if (crew.works()) {
    broadcast_integer(kFactor, power_of_two(shift));
    broadcast_integer(kLargest, 0);
  }
  for (uint32_t done = 0; done < depth; done += kBatchElements, source += kBatchElements * sizeof(float)) {
    if (fetches && done % kPieceElements == 0) {
      crew.fetch(source, kLineBytes, divided_up(smaller(depth - done, kPieceElements), kFloatsPerLine));
    }
    if (!crew.works()) continue;
    const uint32_t count = smaller(depth - done, kBatchElements);
    tensor::wait<tensor::Event::store>();
    if (count < kBatchElements) [[unlikely]] {
      unrolled<kBatchVectors>([]<int kIndex> { broadcast_integer(kBatch<kIndex>, 0); });
    }
    unrolled<kBatchVectors>(count / kLanes,
                            [&]<int kIndex> { load_words<kIndex * kWindowBytes>(kBatch<kIndex>, source); });
    if (depth - done >= kPieceElements) {
      touch(source + kBatchElements * sizeof(float));
      touch(source + kBatchElements * sizeof(float) + kLineBytes);
    }
    unrolled<kBatchVectors>([&]<int kIndex> {
      constexpr Register<3 + kIndex % 2> kMagnitude;
      multiply_signs(kMagnitude, kBatch<kIndex>, kBatch<kIndex>);
      multiply(kBatch<kIndex>, kBatch<kIndex>, kFactor);
      maximum_of_integers(kLargest, kLargest, kMagnitude);
    });
    line = store_batch<true>(line, count);
  }
  if (!crew.works()) return 0;
  swizzle<kSwapPairs>(kFactor, kLargest);
  maximum_of_integers(kLargest, kLargest, kFactor);
  swizzle<kSwapNeighbours>(kFactor, kLargest);
  maximum_of_integers(kLargest, kLargest, kFactor);
  const uint32_t low = lane_bits<0>(kLargest);
  const uint32_t high = lane_bits<4>(kLargest);
  return static_cast<int>((low > high ? low : high) >> kExponentShift) - kExponentBias;
}

// F32 rows become halves, each times a power of two that puts its largest element between 2^4 and 2^15.
// So nothing overflows, and only elements below 2^-18 of the largest are lost. The inverse goes to `scales`.
// A row is tried with the power of the one before. The last row is repeated until there are `count`.
ETSIM_INLINE void pack_as_halves(Crew& crew, const Rows& rows, uint32_t count, uint32_t depth, Tiles tiles,
                                 uint64_t scales) {
  constexpr int kLowest = 4;
  constexpr int kAim = 10;
  constexpr int kHighest = 14;
  constexpr int kLargestShift = kExponentBias - 1;
  int shift = 8;
  for (uint32_t row = crew.minion(); row < count; row += kMinionsPerShire) {
    const uint64_t source = rows.address + smaller(row, rows.count - 1) * rows.stride;
    for (bool first_try = true;; first_try = false) {
      const int exponent = narrow_row(crew, first_try, source, depth, shift, tiles.of_row(row));
      const bool fits = exponent + shift >= kLowest && exponent + shift <= kHighest;
      if (fits || !first_try || !crew.works() || exponent == -kExponentBias) break;
      shift = smaller(kAim - exponent, kLargestShift);
    }
    if (crew.works())
      write_bits_globally(by_shire_number(scales + row * sizeof(float)), power_of_two(-shift));
  }
}

// Transposes the words of each tile, from the rows where they lie or else in place.
ETSIM_INLINE void turn(Crew& crew, const Rows& rows, bool in_place, Tiles tiles) {
  const uint32_t count = divided_up(rows.count, kEngineTileRows) * tiles.steps;
  uint64_t half = 0;     // of the L1 scratchpad, and the id of the load into it
  uint64_t waiting = 0;  // where the tile in the other half goes
  const auto store_waiting = [&] {
    if (waiting == 0) return;
    tensor::wait_for_load(half ^ 1);
    tensor::store_lines((half ^ 1) * kEngineTileRows, waiting, kLineBytes, kEngineTileRows);
  };
  for (uint32_t tile = crew.minion(); tile < count; tile += kMinionsPerShire) {
    const uint64_t destination = tiles.address + tile * kEngineTileBytes;
    Rows from{destination, kLineBytes, kEngineTileRows};
    if (!in_place) {
      uint32_t group = tile;
      const uint32_t step = take_index(group, tiles.steps);
      const uint32_t row = group * kEngineTileRows;
      from = {rows.address + row * rows.stride + step * kLineBytes, rows.stride,
              smaller(rows.count - row, kEngineTileRows)};
      crew.fetch(from.address, from.stride, from.count);
    }
    if (!crew.works()) continue;
    const uint64_t line = half * kEngineTileRows;
    tensor::wait<tensor::Event::store>();
    if (from.count < kEngineTileRows) [[unlikely]] {
      // A transposing load would read past the last row. What fills the tile up reaches no result.
      tensor::load(tensor::to_line(line), from.address, from.stride, from.count, half);
      tensor::wait_for_load(half);
      tensor::store_lines(line, destination, kLineBytes, kEngineTileRows);
      tensor::wait<tensor::Event::store>();
      from = {destination, kLineBytes, kEngineTileRows};
    }
    tensor::load(tensor::kTransposingWords | tensor::to_line(line), from.address, from.stride,
                 kEngineTileRows, half);
    store_waiting();
    waiting = destination;
    half ^= 1;
  }
  store_waiting();
}

}  // namespace etsim::kernels::et::dense
