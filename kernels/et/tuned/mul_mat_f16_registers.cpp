// The product of F16 weights and F32 columns, in F32.
//
// A hart keeps the sums of a block of up to 8 rows and 2 columns in its registers. With 512 bytes of L1 no
// line survives until a second use, so each step takes one whole line of every row, against the same x.
#include "kernels/et/lib/prefetch.hpp"
#include "kernels/et/lib/product_blocks.hpp"
#include "kernels/et/lib/tensor_unit.hpp"

namespace etsim::kernels::et::dense {
namespace {

constexpr int kRows = kRegisterBlockRows;
constexpr int kStepVectors = 4;
constexpr uint32_t kStepElements = kStepVectors * kLanes;
constexpr uint64_t kHalfBytes = block_bytes(Type::f16);

template <int kRow, int kColumn>
constexpr Register<kColumn * kRows + kRow> kSum;
template <int kColumn, int kVector>
constexpr Register<16 + kColumn * kStepVectors + kVector> kX;
template <int kRow, int kVector>
constexpr Register<24 + kRow % 2 * kStepVectors + kVector> kWeights;

template <int kRow, int kVectors>
ETSIM_INLINE void load_weights(uint64_t address) {
  unrolled<kVectors>([&]<int kVector> {
    gather_window_halves(kWeights<kRow, kVector>, kConsecutiveHalves,
                         address + kVector * kLanes * kHalfBytes);
  });
}

// The next row's miss overlaps this row's arithmetic.
template <int kColumns, int kVectors>
ETSIM_INLINE void add_step(const Block& block, uint32_t element) {
  uint64_t weights = block.weights.address + element * kHalfBytes;
  load_weights<0, kVectors>(weights);
  unrolled<kColumns>([&]<int kColumn> {
    const uint64_t x = block.x.address + kColumn * block.x.stride + element * sizeof(float);
    unrolled<kVectors>([&]<int kVector> { load_words<kVector * kWindowBytes>(kX<kColumn, kVector>, x); });
  });
  unrolled<kRows>(block.weights.count, [&]<int kRow> {
    unrolled<kVectors>([]<int kVector> { half_to_float(kWeights<kRow, kVector>, kWeights<kRow, kVector>); });
    if (kRow + 1 < kRows && kRow + 1 < block.weights.count) [[likely]] {
      weights += block.weights.stride;
      load_weights<kRow + 1, kVectors>(weights);
    }
    unrolled<kVectors>([]<int kVector> {
      unrolled<kColumns>([]<int kColumn> {
        multiply_add(kSum<kRow, kColumn>, kWeights<kRow, kVector>, kX<kColumn, kVector>, kSum<kRow, kColumn>);
      });
    });
  });
}

template <int kColumns>
ETSIM_INLINE void store_sums(const Block& block, uint64_t result_stride) {
  constexpr auto kOther = kX<0, 0>;
  unrolled<kColumns>([&]<int kColumn> {
    unrolled<kRows>(block.weights.count, [&]<int kRow> {
      constexpr auto kTotal = kSum<kRow, kColumn>;
      swizzle<kSwapPairs>(kOther, kTotal);
      add(kTotal, kTotal, kOther);
      swizzle<kSwapNeighbours>(kOther, kTotal);
      add(kTotal, kTotal, kOther);
      broadcast_integer(kOther, lane_bits<4>(kTotal));
      add(kTotal, kTotal, kOther);
      write_bits_globally(block.result + kColumn * result_stride + kRow * sizeof(float),
                          lane_bits<0>(kTotal));
    });
  });
}

ETSIM_INLINE uint32_t next_step(uint32_t element, uint32_t depth) {
  return element + kStepElements < depth ? element + kStepElements : 0;
}

template <int kColumns>
ETSIM_INLINE void multiply_block(const ProductArguments& product, const Block& block, uint32_t stagger) {
  const uint32_t depth = product.depth;
  const uint32_t steps = divided_up(depth, kStepElements);
  const uint32_t start = staggered(stagger, steps) * kStepElements;
  uint32_t ahead = start;
  uint32_t unfetched = product.lead_steps == 0 ? 0 : steps;
  const auto fetch_step = [&] {
    prefetch_lines(block.weights.address + ahead * kHalfBytes, block.weights.count,
                   block.weights.stride & -kLineBytes);
    ahead = next_step(ahead, depth);
    --unfetched;
  };
  for (uint32_t lead = smaller<uint32_t>(product.lead_steps, steps); lead != 0; --lead) fetch_step();
  unrolled<kRows>(
      []<int kRow> { unrolled<kColumns>([]<int kColumn> { broadcast_integer(kSum<kRow, kColumn>, 0); }); });
  uint32_t element = start;
  do {
    if (element + kStepElements <= depth) [[likely]] {
      add_step<kColumns, kStepVectors>(block, element);
    } else {
      for_each_vector(depth - element, [&](int64_t i) { add_step<kColumns, 1>(block, element + i); });
    }
    if (unfetched != 0) fetch_step();
    element = next_step(element, depth);
  } while (element != start);
  store_sums<kColumns>(block, product.result.row_bytes);
}

ETSIM_INLINE void multiply_blocks(const ProductArguments& product, Range blocks) {
  for (uint32_t number = blocks.begin + place_in_shire(); number < blocks.end; number += kHartsPerShire) {
    forget_arguments();
    const Block block = block_at(product, number);
    // The harts that share rows take them in the same order.
    const uint32_t stagger = shared_index(number, product.x.blocks);
    if (block.x.count == 1) {
      multiply_block<1>(product, block, stagger);
    } else {
      multiply_block<kRegisterBlockColumns>(product, block, stagger);
    }
  }
  tensor::wait<tensor::Event::prefetch>();
}

}  // namespace

extern "C" int entry_point(void* params, void* env) {
  return on_near_stack<ProductArguments>(
      params, env, [](const ProductArguments& product, const void* environment) {
        multiply_blocks(product, blocks_of_shire(environment, product.blocks));
      });
}

}  // namespace etsim::kernels::et::dense
