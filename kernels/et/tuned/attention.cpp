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
constexpr uint64_t kValueBytesAtOnce = 16 * kLineBytes;
constexpr int32_t kPositionsAtOnce = kLanes * kMinionsPerShire;
constexpr uint32_t kValueRowsAtOnce = 2 * kMinionsPerShire;

// The scores of one query may be written while the weights of the last are still read.
constexpr uint64_t kWeightsAddress = kOwnScratchpad + RowGroup::kScratchpadBytes;
constexpr uint64_t kScoresAddress = kWeightsAddress + kMostFusedPositions * sizeof(float);
static_assert(kScoresAddress % kLineBytes == 0);
static_assert(2 * kScoresAddress - kWeightsAddress <= kNearStacks);

constexpr Vector<0> kScores;
constexpr Vector<1> kOverall;  // the largest score, and then the sum of the weights
constexpr Vector<18> kFirstDot;
constexpr Vector<19> kSecondDot;

// Adds the products of the low batch with up to 64 halves, lane by lane.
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

// Misses that wait for DRAM would fill the L2's queues and hold up the workers, so the lines go to the L3
// first.
void fetch_rows(Row rows, uint64_t count, uint64_t bytes) {
  for (uint64_t i = 0; i < count; ++i)
    prefetch<CacheLevel::l3>(rows.from(i).address, rows.from(i).address + bytes);
  for (uint64_t i = 0; i < count; ++i) prefetch(rows.from(i).address, rows.from(i).address + bytes);
}

// One minion's share of one query.
class Query {
 public:
  Query(const AttentionArguments& arguments, uint32_t number)
      : arguments_(arguments),
        index_(row_index(arguments.q, number)),
        head_{0, shared_matrix(index_.i2, arguments.q.ne[2], arguments.k.ne[2]), index_.i3},
        begin_(minion_in_shire() * kLanes),
        end_(arguments.k.ne[1]) {}

  void fetch() const {
    const Row keys = rows_of(arguments_.k);
    const Row values = rows_of(arguments_.v);
    const uint64_t key_bytes = arguments_.k.ne[0] * kHalfBytes;
    const uint64_t bytes = arguments_.v.ne[0] * kHalfBytes;
    const uint32_t value_size = arguments_.v.ne[1];
    for (int32_t position = begin_; position < end_; position += kPositionsAtOnce) {
      fetch_rows(keys.from(position), smaller(end_ - position, kLanes), key_bytes);
    }
    for (uint32_t row = 2 * minion_in_shire(); row < value_size; row += kValueRowsAtOnce) {
      for (uint64_t done = 0; done < bytes; done += kValueBytesAtOnce) {
        fetch_rows({values.from(row).address + done, values.stride}, 2,
                   smaller(bytes - done, kValueBytesAtOnce));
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
    constexpr auto kScale = kSecondDot;
    broadcast(kScale, arguments_.scale);
    broadcast(kOverall, kHidden);
    for (int32_t position = begin_; position < end_; position += kPositionsAtOnce) {
      load_mask(mask, position);
      const uint32_t lanes = lanes_below(end_ - position);
      for (int64_t done = 0; done < size; done += kSlabElements) {
        LowBatch::load<Type::f32>(query + done * sizeof(float), size - done);
        uint64_t key = keys.from(position).address + done * kHalfBytes;
        for (uint32_t lane = 1; (lane & lanes) != 0; lane *= 2, key += keys.stride) {
          broadcast(kFirstDot, 0);
          add_products(kFirstDot, key, size - done);
          broadcast(kFirstDot, sum_of_lanes(kFirstDot));
          set_mask(lane);
          multiply_add(kScores, kFirstDot, kScale, kScores);
          set_mask(kAllLanes);
        }
      }
      maximum(kOverall, kOverall, kScores);
      store_locally(kScores, kScoresAddress + position * sizeof(float));
    }
  }

  void write_weights(float largest) const {
    broadcast(kOverall, 0);
    for (int32_t position = begin_; position < end_; position += kPositionsAtOnce) {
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
      broadcast(kFirstDot, 0);
      broadcast(kSecondDot, 0);
      uint64_t halves = values.from(row).address;
      uint64_t weights = kWeightsAddress;
      for (int64_t left = arguments_.v.ne[0]; left > 0; left -= kSlabElements) {
        LowBatch::load<Type::f32>(weights, left);
        add_products(kFirstDot, halves, left);
        add_products(kSecondDot, halves + values.stride, left);
        weights += kSlabElements * sizeof(float);
        halves += kSlabElements * kHalfBytes;
      }
      const auto bits = [share](float dot) { return uint64_t{__builtin_bit_cast(uint32_t, dot * share)}; };
      const uint64_t both = bits(sum_of_lanes(kFirstDot)) | bits(sum_of_lanes(kSecondDot)) << 32;
      asm volatile("amoswapg.d x0, %0, (%1)" : : "r"(both), "r"(result + row * sizeof(float)));
    }
  }

  const AttentionArguments& arguments_;
  RowIndex index_;
  RowIndex head_;  // of k and v
  int32_t begin_;  // of its first eight positions
  int32_t end_;
};

template <class Work>
ETSIM_INLINE void for_each_query(const AttentionArguments& arguments, const void* environment, Work work) {
  RowGroup shire(minions_of(environment), RowGroup::kWholeShire);
  shire.for_each_row(arguments.q.rows(), 0,
                     [&](const Part& part) { work(Query(arguments, part.row), shire); });
}

}  // namespace

extern "C" int entry_point(void* params, void* env) {
  if (!is_worker()) {
    return on_near_stack<AttentionArguments>(params, env, [](const auto& arguments, const void* environment) {
      for_each_query(arguments, environment, [](const Query& query, RowGroup&) { query.fetch(); });
      await_prefetches();
    });
  }
  return on_near_stack<AttentionArguments>(params, env, [](const auto& arguments, const void* environment) {
    prepare_lane_numbers();
    bool is_first_query = true;
    for_each_query(arguments, environment, [&](const Query& query, RowGroup& shire) {
      query.attend(shire, is_first_query);
      is_first_query = false;
    });
  });
}

}  // namespace etsim::kernels::et
