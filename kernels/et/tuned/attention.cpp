// MUL_MAT(k, q), SOFT_MAX and MUL_MAT(v, p) for a transposed V cache, one shire to a query.
//
// The minions' first harts share the positions, and leave their weights in the L2 scratchpad. Then they share
// the rows of v. The second harts only prefetch, so that the values stream in while the scores are found.
#include "kernels/attention.hpp"
#include "kernels/et/lib/mul_mat.hpp"
#include "kernels/et/lib/row_group.hpp"

namespace etsim::kernels::et {
namespace {

constexpr float kHidden = -__builtin_inff();
constexpr uint64_t kHalfBytes = block_bytes(Type::f16);
constexpr uint32_t kValueRowsAtOnce = 2 * kMinionsPerShire;

// The scores of one query may be written while the weights of the last are still read.
constexpr uint64_t kWeightsAddress = kOwnScratchpad + RowGroup::kScratchpadBytes;
constexpr uint64_t kScoresAddress = kWeightsAddress + kMostFusedPositions * sizeof(float);
static_assert(kScoresAddress % kLineBytes == 0);
static_assert(2 * kScoresAddress - kWeightsAddress <= kOwnScratchpad + (2 << 20));

constexpr Vector<0> kScores;
constexpr Vector<1> kOverall;  // the largest score, and then the sum of the weights
constexpr Vector<18> kFirstDot;
constexpr Vector<19> kSecondDot;

template <class Sum>
ETSIM_INLINE void add_products(Sum sum, uint64_t halves, int64_t count) {
  HighBatch::load<Type::f16>(halves, count);
  HighBatch::each([]<int kIndex>(auto term) {
    if constexpr (kIndex < kSlabVectors / 2) {
      multiply(term, term, LowBatch::kAt<kIndex>);
    } else {
      multiply_add(term, term, LowBatch::kAt<kIndex>, HighBatch::kAt<kIndex - kSlabVectors / 2>);
    }
  });
  add(sum, sum, HighBatch::kAt<4>);
  add(kScratch1, HighBatch::kAt<5>, HighBatch::kAt<6>);
  add(sum, sum, HighBatch::kAt<7>);
  add(sum, sum, kScratch1);
}

struct TwoDots {
  float first;
  float second;
};

// The products of a row of floats with two rows of halves.
[[gnu::noinline, gnu::flatten]] TwoDots find_dots(uint64_t floats, uint64_t first, uint64_t second,
                                                  int64_t length) {
  broadcast(kFirstDot, 0);
  broadcast(kSecondDot, 0);
  for (int64_t done = 0; done < length; done += kSlabElements) {
    LowBatch::load<Type::f32>(floats + done * sizeof(float), length - done);
    add_products(kFirstDot, first + done * kHalfBytes, length - done);
    add_products(kSecondDot, second + done * kHalfBytes, length - done);
  }
  return {sum_of_lanes(kFirstDot), sum_of_lanes(kSecondDot)};
}

// One minion's share of one query.
class Query {
 public:
  Query(const AttentionArguments& arguments, const Part& part)
      : arguments_(arguments),
        index_(row_index(arguments.q, part.row)),
        head_{0, shared_matrix(index_.i2, arguments.q.ne[2], arguments.k.ne[2]), index_.i3},
        begin_(part.first * kLanes),
        end_(smaller<int32_t>(begin_ + part.units * kLanes, arguments.k.ne[1])) {}

  void fetch() const {
    const Row keys = rows_of(arguments_.k);
    const uint64_t key_bytes = arguments_.k.ne[0] * kHalfBytes;
    for (int32_t position = begin_; position < end_; ++position) {
      prefetch(keys.from(position).address, keys.from(position).address + key_bytes);
    }
    const Row values = rows_of(arguments_.v);
    const uint64_t value_bytes = arguments_.v.ne[0] * kHalfBytes;
    for (uint32_t pair = 2 * minion_in_shire(); pair < arguments_.v.ne[1]; pair += kValueRowsAtOnce) {
      for (uint32_t row = pair; row < pair + 2; ++row) {
        prefetch(values.from(row).address, values.from(row).address + value_bytes);
      }
    }
  }

  void attend(RowGroup& group, bool is_first_query) const {
    const uint64_t query = row_of(arguments_.q, index_).address;
    const Row values = rows_of(arguments_.v);
    const uint64_t result = row_of(arguments_.result, RowIndex{index_.i2, index_.i1, index_.i3}).address;
    write_scores(query);
    write_weights(group.largest(kOverall));
    if (!is_first_query) forget_weights();
    write_result(values, reciprocal(group.sum(kOverall)), result);
  }

 private:
  // Its elements are the rows of this query's matrix.
  Row rows_of(const Tensor& cache) const { return {row_of(cache, head_).address, cache.nb[1]}; }

  void load_mask(Row mask, int32_t position) const {
    broadcast(kScores, kHidden);
    set_mask(lanes_below(end_ - position));
    if (mask.address == 0) {
      broadcast(kScores, 0);
    } else if (arguments_.mask.type == Type::f16) {
      load<Type::f16>(kScores, mask, position);
    } else {
      load(kScores, mask, position);
    }
    set_mask(kAllLanes);
  }

  void write_scores(uint64_t query) const {
    const Row keys = rows_of(arguments_.k);
    const Row mask =
        arguments_.mask.present() ? row_of(arguments_.mask, repeated(arguments_.mask, index_)) : Row{};
    const int64_t size = arguments_.k.ne[0];
    const float scale = arguments_.scale;
    broadcast(kOverall, kHidden);
    for (int32_t position = begin_; position < end_; position += kLanes) {
      load_mask(mask, position);
      const int32_t count = smaller(end_ - position, kLanes);
      for (int32_t i = 0; i < count; i += 2) {
        const uint64_t key = keys.from(position + i).address;
        const TwoDots dots = find_dots(query, key, i + 1 < count ? key + keys.stride : key, size);
        broadcast(kScratch0, dots.first * scale);
        set_mask(2U << i);
        broadcast(kScratch0, dots.second * scale);
        set_mask(3U << i);
        add(kScores, kScores, kScratch0);
        set_mask(kAllLanes);
      }
      maximum(kOverall, kOverall, kScores);
      store_locally(kScores, kScoresAddress + position * sizeof(float));
    }
  }

  void write_weights(float largest) const {
    broadcast(kOverall, 0);
    for (int32_t position = begin_; position < end_; position += kLanes) {
      load_locally(kScores, kScoresAddress + position * sizeof(float));
      exponentiate(kScores, largest);
      add(kOverall, kOverall, kScores);
      store_locally(kScores, kWeightsAddress + position * sizeof(float));
    }
  }

  // The L1 may still hold some of the last query's.
  void forget_weights() const {
    const uint64_t end = kWeightsAddress + arguments_.k.ne[1] * sizeof(float);
    for (uint64_t line = kWeightsAddress; line < end; line += kMostLinesAtOnce * kLineBytes) {
      asm volatile("fence\n li x31, 64\n csrw evict_va, %0"
                   :
                   : "r"(cache_operand(CacheLevel::l2, line, kMostLinesAtOnce))
                   : "x31");
    }
    asm volatile("csrwi tensor_wait, %0" : : "i"(kCacheOperations) : "memory");
  }

  void write_result(Row values, float share, uint64_t result) const {
    for (uint32_t row = 2 * minion_in_shire(); row < arguments_.v.ne[1]; row += kValueRowsAtOnce) {
      const TwoDots dots = find_dots(kWeightsAddress, values.from(row).address, values.from(row + 1).address,
                                     arguments_.v.ne[0]);
      const auto both = __builtin_bit_cast(uint64_t, TwoDots{dots.first * share, dots.second * share});
      asm volatile("amoswapg.d x0, %0, (%1)" : : "r"(both), "r"(result + row * sizeof(float)));
    }
  }

  const AttentionArguments& arguments_;
  RowIndex index_;
  RowIndex head_;  // of k and v
  int32_t begin_;  // of its positions, which may be none
  int32_t end_;
};

// A unit is eight positions.
template <class Work>
ETSIM_INLINE void for_each_query(const AttentionArguments& arguments, const void* environment, Work work) {
  RowGroup shire(minions_of(environment), RowGroup::kWholeShire);
  shire.for_each_row(arguments.q.rows(), (arguments.k.ne[1] + kLanes - 1) / kLanes,
                     [&](const Part& part) { work(Query(arguments, part), shire); });
}

[[gnu::noinline, gnu::flatten]] void fetch_queries(const AttentionArguments& arguments,
                                                   const void* environment) {
  for_each_query(arguments, environment, [](const Query& query, RowGroup&) { query.fetch(); });
  await_prefetches();
}

[[gnu::noinline, gnu::flatten]] void attend_queries(const AttentionArguments& arguments,
                                                    const void* environment) {
  prepare_lane_numbers();
  bool is_first_query = true;
  for_each_query(arguments, environment, [&](const Query& query, RowGroup& shire) {
    query.attend(shire, is_first_query);
    is_first_query = false;
  });
}

}  // namespace

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const AttentionArguments*>(params);
  is_worker() ? attend_queries(arguments, env) : fetch_queries(arguments, env);
  return kDone;
}

}  // namespace etsim::kernels::et
