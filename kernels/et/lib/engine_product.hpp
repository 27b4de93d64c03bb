// A matrix product on the matrix engine. See docs/kernels.md.
//
// The engine multiplies rows of A by columns of B, while both factors lie in memory as rows. So a shire turns
// one factor's block into B, once, and the other, the plain one, is A.
#pragma once

#include "kernels/et/lib/engine_packing.hpp"

namespace etsim::kernels::et::dense {

// Of the L1 scratchpad. Two tiles of A take turns in the lines below.
inline constexpr uint64_t kSpareLine = 2 * kEngineTileRows;
inline constexpr uint32_t kWordsPerLine = 16;

// A block, ready for the engine.
struct Operands {
  Rows plain;
  uint32_t plain_step;   // bytes from a tile to the next along the depth
  uint64_t plain_group;  // and to the next 16 rows
  Tiles turned;
  uint32_t turned_rows;
  uint32_t words;  // of the depth
};

// The minions that ask for their common tile of A together, which spares the L2's banks.
struct Sharers {
  uint32_t count;
  uint32_t place;
};

// The sums in the registers, and what is left to do with them.
struct Sums {
  Rows result;  // no rows if there are no sums
  uint32_t rows;
  uint32_t column;  // of the block
};

// Adds up the minions' parts of the depth. True on the one that has the whole.
ETSIM_INLINE bool gather_parts(uint32_t part, uint32_t halvings, uint32_t rows) {
  for (uint32_t level = 0; level < halvings; ++level) {
    tensor::add_across_minions(rows, level);
    tensor::wait<tensor::Event::reduce>();
    if ((part >> level & 1) != 0) return false;
  }
  return true;
}

ETSIM_INLINE void store_turned(const Crew& crew, const Rows& result) {
  const uint64_t own_tile = kOwnScratchpad + crew.minion() * kEngineTileBytes;
  tensor::store_registers(0, 1, own_tile, kLineBytes, kEngineTileRows);
  tensor::wait<tensor::Event::store>();
  tensor::load(tensor::kTransposingWords | tensor::to_line(kSpareLine), own_tile, kLineBytes, result.count);
  tensor::wait<tensor::Event::load0>();
  tensor::store_lines(kSpareLine, result.address, result.stride, result.count);
}

// The minions of a shire on one block. They take its tiles in turn, 2^halvings of them to a tile.
template <bool kHalves>
class BlockProduct {
 public:
  ETSIM_INLINE BlockProduct(Crew& crew, const ProductArguments& product, const Operands& operands)
      : crew_(crew),
        operands_(operands),
        halvings_(product.depth_halvings),
        x_is_turned_(product.x_is_turned != 0) {}

  ETSIM_INLINE void compute(uint64_t result, uint64_t result_stride, uint32_t number) {
    const uint32_t slot = crew_.minion() >> halvings_;
    const uint32_t depth = operands_.turned.steps;
    const Range steps{depth * part() >> halvings_, depth * (part() + 1) >> halvings_};
    const uint32_t plain_groups = divided_up(operands_.plain.count, kEngineTileRows);
    const uint32_t turned_groups = divided_up(operands_.turned_rows, kEngineTileRows);
    const Sharers sharers = join_sharers(slot, turned_groups);

    for (uint32_t tile = slot; tile < plain_groups * turned_groups; tile += kMinionsPerShire >> halvings_) {
      uint32_t plain = tile;
      const uint32_t turned = take_index(plain, turned_groups);
      const Rows a{operands_.plain.address + plain * operands_.plain_group, operands_.plain.stride,
                   smaller(operands_.plain.count - plain * kEngineTileRows, kEngineTileRows)};
      const uint32_t first_step =
          steps.begin + staggered(number * plain_groups + plain, steps.end - steps.begin);
      multiply_steps(a, operands_.turned.of_row(turned * kEngineTileRows), steps, first_step, sharers);

      const uint32_t column = (x_is_turned_ ? turned : plain) * kEngineTileRows;
      const uint32_t row = (x_is_turned_ ? plain : turned) * kEngineTileRows;
      const uint32_t columns =
          x_is_turned_ ? smaller(operands_.turned_rows - column, kEngineTileRows) : a.count;
      sums_ = {
          {result + column * result_stride + row * sizeof(float), result_stride, columns}, a.count, column};
    }
    if (crew_.works()) store_sums();
  }

 private:
  ETSIM_INLINE uint32_t part() const { return crew_.minion() & ((1U << halvings_) - 1); }

  // As many neighbours as always have the same rows of A.
  ETSIM_INLINE Sharers join_sharers(uint32_t slot, uint32_t turned_groups) const {
    const uint32_t limits = turned_groups | divided_up(tensor::kNeighbours, 1U << halvings_);
    const uint32_t count = limits & -limits;
    const uint32_t place = slot & (count - 1);
    if (crew_.works()) tensor::cooperate(crew_.minion() - (place << halvings_), count, 1U << halvings_);
    return {count, place};
  }

  // Each tile of A is loaded while the one before is multiplied. The last multiplication is left running.
  ETSIM_INLINE void multiply_steps(const Rows& a, uint64_t b, Range steps, uint32_t step, Sharers sharers) {
    const uint64_t how = sharers.count > 1 ? tensor::kCooperative : 0;
    for (uint32_t done = 0; done < steps.end - steps.begin; ++done) {
      const uint64_t tile = a.address + step * operands_.plain_step;
      if ((done & (sharers.count - 1)) == sharers.place) crew_.fetch(tile, a.stride, a.count);
      if (crew_.works()) {
        const uint32_t words = smaller(operands_.words - step * kWordsPerLine, kWordsPerLine);
        a_line_ ^= kEngineTileRows;
        tensor::load(how | tensor::to_line(a_line_), tile, a.stride, a.count);
        if (done == 0) store_sums();
        tensor::load(tensor::kAsStreamedB, b + step * kEngineTileBytes, kLineBytes, words, 1);
        tensor::wait<tensor::Event::load0>();
        tensor::multiply(a.count, words, a_line_, kHalves, done == 0);
      }
      if (++step == steps.end) step = steps.begin;
    }
  }

  ETSIM_INLINE void store_sums() const {
    tensor::wait<tensor::Event::store>();
    if (sums_.result.count == 0) return;
    if constexpr (kHalves) {
      const uint64_t scales = kOwnScratchpad + kEngineScalesOffset + sums_.column * sizeof(float);
      tensor::load(tensor::to_line(kSpareLine), scales, 0, 1);
      tensor::wait<tensor::Event::load0>();
    }
    tensor::wait<tensor::Event::fma>();
    if (!gather_parts(part(), halvings_, sums_.rows)) return;
    if constexpr (kHalves) {
      tensor::scale(sums_.rows, kSpareLine, x_is_turned_);
      tensor::wait<tensor::Event::quant>();
    }
    if (x_is_turned_) {
      store_turned(crew_, sums_.result);
    } else {
      tensor::store_registers(0, 1, sums_.result.address, sums_.result.stride, sums_.result.count);
    }
  }

  Crew& crew_;
  const Operands& operands_;
  uint32_t halvings_;
  bool x_is_turned_;
  uint32_t a_line_ = 0;
  Sums sums_{};
};

// Which rows the scratchpad holds of one factor.
class Held {
 public:
  // False if it holds these already.
  ETSIM_INLINE bool replace_with(const Rows& rows) {
    const uint64_t before = key_;
    key_ = uint64_t{rows.count} << 48 | rows.address;
    return key_ != before;
  }

 private:
  uint64_t key_ = 0;
};

enum class Weights : uint8_t { dense, q8_0, nibbles };

template <Weights kWeights, bool kHalves>
ETSIM_INLINE void expand_weights(Crew& crew, const ProductArguments& product, const Rows& rows, Tiles tiles) {
  if constexpr (kWeights == Weights::q8_0) pack_quantised<q8_0, kHalves>(crew, rows, product.depth, tiles);
  if constexpr (kWeights == Weights::nibbles) {
    visit_format(static_cast<Type>(product.weight_type), [&]<class Layout>(Layout) {
      if constexpr (InNibbles<Layout>) pack_quantised<Layout, kHalves>(crew, rows, product.depth, tiles);
    });
  }
}

// The engine works on floats, or with `kHalves` on halves and twice as fast.
template <Weights kWeights, bool kHalves>
ETSIM_INLINE void multiply_blocks(const ProductArguments& product, Range blocks) {
  constexpr bool kConvertsWeights = kWeights != Weights::dense;
  Crew crew;
  Held held_weights;
  Held held_x;
  for (uint32_t number = blocks.begin; number < blocks.end; ++number) {
    forget_arguments();
    const Block block = block_at(product, number);
    const bool x_is_turned = product.x_is_turned != 0;
    const uint32_t words = product.depth / (kHalves ? 2 : 1);
    const uint32_t steps = divided_up(words, kWordsPerLine);
    const Tiles weights{kOwnScratchpad + product.weights.packed, steps};
    const Tiles x{kOwnScratchpad + product.x.packed, steps};
    const bool packs_weights = (kConvertsWeights || !x_is_turned) && held_weights.replace_with(block.weights);
    const bool packs_x = (kHalves || x_is_turned) && held_x.replace_with(block.x);
    const Rows turned = x_is_turned ? block.x : block.weights;

    if (packs_weights || packs_x) {
      if (number != blocks.begin) crew.meet();
      if (kHalves && crew.works()) prepare_low_lanes();
      if (kHalves && packs_x) {
        const uint32_t whole_tiles = divided_up(block.x.count, kEngineTileRows) * kEngineTileRows;
        pack_as_halves(crew, block.x, x_is_turned ? whole_tiles : block.x.count, product.depth, x,
                       kOwnScratchpad + kEngineScalesOffset);
      }
      if (packs_weights) expand_weights<kWeights, kHalves>(crew, product, block.weights, weights);
      if (x_is_turned ? packs_x : packs_weights) {
        const bool in_place = x_is_turned ? kHalves : kConvertsWeights;
        if (in_place) crew.meet();
        turn(crew, turned, in_place, x_is_turned ? x : weights);
      }
      crew.meet();
    }

    const Rows plain = x_is_turned ? block.weights : block.x;
    Operands operands{plain,        kLineBytes, kEngineTileRows * plain.stride, x_is_turned ? x : weights,
                      turned.count, words};
    if (x_is_turned ? kConvertsWeights : kHalves) {
      operands.plain = {(x_is_turned ? weights : x).address, kLineBytes, plain.count};
      operands.plain_step = kEngineTileBytes;
      operands.plain_group = steps * kEngineTileBytes;
    }
    BlockProduct<kHalves>(crew, product, operands).compute(block.result, product.result.row_bytes, number);
  }
  crew.finish();
}

template <Weights kWeights, bool kHalves>
ETSIM_INLINE int multiply_on_engine(const void* params, const void* env) {
  static_assert(kOwnScratchpad + kEngineScratchpadBytes <= kNearStacks);
  return on_near_stack<ProductArguments>(
      params, env, [](const ProductArguments& product, const void* environment) {
        multiply_blocks<kWeights, kHalves>(product, blocks_of_shire(environment, product.blocks));
      });
}

}  // namespace etsim::kernels::et::dense
