// Attention with a shire for each query: the scores and their softmax, whatever the layout of the values.
//
// The workers take turns at the positions, eight at a time, and leave their weights in the L2 scratchpad.
// Meanwhile the second harts bring keys and values from DRAM into the L3. Asked for straight into the L2, so
// many lines would fill its queues and hold up everything else.
#pragma once

#include "kernels/attention.hpp"
#include "kernels/et/lib/mul_mat.hpp"
#include "kernels/et/lib/row_group.hpp"

namespace etsim::kernels::et {

inline constexpr uint64_t kHalfBytes = block_bytes(Type::f16);

// The scores of one query may be written while the weights of the last are still read.
inline constexpr uint64_t kWeightsAddress = kOwnScratchpad + RowGroup::kScratchpadBytes;
inline constexpr uint64_t kScoresAddress = kWeightsAddress + kMostShirePositions * sizeof(float);
inline constexpr uint64_t kEndOfScores = kScoresAddress + kMostShirePositions * sizeof(float);
static_assert(kScoresAddress % kLineBytes == 0 && kEndOfScores <= kNearStacks);

template <CacheLevel kLevel>
ETSIM_INLINE void fetch_rows(Row rows, uint64_t count, uint64_t bytes) {
  for (uint64_t i = 0; i < count; ++i) prefetch<kLevel>(rows.from(i).address, rows.from(i).address + bytes);
}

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

// One minion's share of one query.
class Query {
 public:
  ETSIM_INLINE Query(const AttentionArguments& arguments, uint32_t number)
      : arguments_(arguments),
        index_(row_index(arguments.q, number)),
        head_{0, shared_matrix(index_.i2, arguments.q.ne[2], arguments.k.ne[2]), index_.i3},
        positions_(arguments.k.ne[1]) {}

  ETSIM_INLINE int32_t positions() const { return positions_; }
  ETSIM_INLINE const Tensor& v() const { return arguments_.v; }

  // Its elements are the rows of this query's matrix.
  ETSIM_INLINE Row rows_of(const Tensor& cache) const { return {row_of(cache, head_).address, cache.nb[1]}; }

  ETSIM_INLINE uint64_t result() const {
    return row_of(arguments_.result, RowIndex{index_.i2, index_.i1, index_.i3}).address;
  }

  // Calls `work(first, count)` for each run of this minion's positions.
  template <class Work>
  ETSIM_INLINE void for_each_run(Work work) const {
    for (int32_t first = minion_in_shire() * kLanes; first < positions_; first += kLanes * kMinionsPerShire) {
      work(first, smaller(positions_ - first, kLanes));
    }
  }

  // The queries that share a key head divide its lines among them.
  ETSIM_INLINE bool fetches_from_dram() const {
    const uint32_t sharers =
        static_cast<uint32_t>(arguments_.q.ne[2]) / static_cast<uint32_t>(arguments_.k.ne[2]);
    return index_.i1 == 0 && minion_in_shire() % sharers == index_.i2 - head_.i2 * sharers;
  }

  ETSIM_INLINE void fetch_positions_from_dram(const Tensor& cache) const {
    const Row rows = rows_of(cache);
    const uint64_t bytes = cache.ne[0] * kHalfBytes;
    for_each_run(
        [&](int32_t first, int32_t count) { fetch_rows<CacheLevel::l3>(rows.from(first), count, bytes); });
  }

  // Hidden positions are not read, and get a weight of 0.
  ETSIM_INLINE void write_scores() const {
    constexpr Vector<18> kDot;
    constexpr Vector<19> kScale;
    const uint64_t query = row_of(arguments_.q, index_).address;
    const int64_t size = arguments_.q.ne[0];
    prefetch(query, query + size * sizeof(float));
    const Row keys = rows_of(arguments_.k);
    const Row mask =
        arguments_.has_mask != 0 ? row_of(arguments_.mask, repeated(arguments_.mask, index_)) : Row{};
    broadcast(kScale, arguments_.scale);
    broadcast(kOverall, kHidden);
    for_each_run([&](int32_t first, int32_t count) {
      const uint32_t visible = load_mask(mask, first, count);
      if (visible != 0) fetch_rows<CacheLevel::l2>(keys.from(first), count, size * kHalfBytes);
      for (int64_t done = 0; done < size; done += kSlabElements) {
        LowBatch::load<Type::f32>(query + done * sizeof(float), size - done);
        uint64_t key = keys.from(first).address + done * kHalfBytes;
        for (uint32_t lane = 1; lane <= visible; lane *= 2, key += keys.stride) {
          if ((lane & visible) == 0) continue;
          broadcast(kDot, 0);
          add_products(kDot, key, size - done);
          broadcast(kDot, sum_of_lanes(kDot));
          set_mask(lane);
          multiply_add(kScores, kDot, kScale, kScores);
          set_mask(kAllLanes);
        }
      }
      maximum(kOverall, kOverall, kScores);
      store_locally(kScores, kScoresAddress + first * sizeof(float));
    });
  }

  // Afterwards this worker can read its own weights.
  ETSIM_INLINE void write_weights(RowGroup& shire, bool is_first_query) const {
    const float largest = shire.largest(kOverall);
    broadcast(kOverall, 0);
    for_each_run([&](int32_t first, int32_t) {
      load_locally(kScores, kScoresAddress + first * sizeof(float));
      exponentiate(kScores, largest == kHidden ? 0 : largest);
      add(kOverall, kOverall, kScores);
      store_locally(kScores, kWeightsAddress + first * sizeof(float));
    });
    asm volatile("fence" : : : "memory");
    if (!is_first_query) forget_weights();
  }

  // One over the sum of the weights, or 0 if no position is visible. Afterwards all weights can be read.
  // Vector 1 must be as `write_weights` left it.
  ETSIM_INLINE static float share_of_weight(RowGroup& shire) {
    const float total = shire.sum(kOverall);
    return total == 0 ? 0 : reciprocal(total);
  }

 private:
  static constexpr float kHidden = -__builtin_inff();
  static constexpr Vector<0> kScores{};
  static constexpr Vector<1> kOverall{};  // the largest score, and then the sum of the weights

  // Returns the visible lanes.
  ETSIM_INLINE uint32_t load_mask(Row mask, int32_t first, int32_t count) const {
    broadcast(kScores, kHidden);
    broadcast(kScratch1, kHidden);
    set_mask(lanes_below(count));
    if (mask.address == 0) {
      broadcast(kScores, 0);
    } else if (arguments_.mask.type == Type::f16) {
      load<Type::f16>(kScores, mask, first);
    } else {
      load(kScores, mask, first);
    }
    set_mask(kAllLanes);
    asm volatile("feqm.ps m0, f%0, f%1" : : "i"(kScores.kRegister), "i"(kScratch1.kRegister));
    const uint32_t visible = current_mask() ^ kAllLanes;
    set_mask(kAllLanes);
    return visible;
  }

  // The L1 may still hold some of the last query's.
  ETSIM_INLINE void forget_weights() const {
    const uint64_t end = kWeightsAddress + positions_ * sizeof(float);
    for (uint64_t line = kWeightsAddress; line < end; line += kMostLinesAtOnce * kLineBytes) {
      evict_lines(CacheLevel::l2, line, kMostLinesAtOnce);
    }
    await_evicts();
  }

  const AttentionArguments& arguments_;
  RowIndex index_;
  RowIndex head_;  // of k and v
  int32_t positions_;
};

// The whole of a kernel. `Values` has `fetch_from_dram(query)`, and `mix(query, shire, is_first_query)`,
// which goes on from the scores to the result.
template <class Values>
ETSIM_INLINE int attend_in_shires(const void* params, const void* environment) {
  if (!is_worker()) {
    return on_near_stack<AttentionArguments>(params, environment,
                                             [](const auto& arguments, const void* inner) {
                                               RowGroup(shires_of(inner), RowGroup::kWholeShire)
                                                   .for_each_row(arguments.q.rows(), [&](uint32_t row) {
                                                     const Query query(arguments, row);
                                                     if (!query.fetches_from_dram()) return;
                                                     query.fetch_positions_from_dram(arguments.k);
                                                     Values::fetch_from_dram(query);
                                                   });
                                               await_prefetches();
                                             });
  }
  return on_workers<AttentionArguments>(params, environment, [](const auto& arguments, const void* inner) {
    prepare_lane_numbers();
    RowGroup shire(shires_of(inner), RowGroup::kWholeShire);
    bool is_first_query = true;
    shire.for_each_row(arguments.q.rows(), [&](uint32_t row) {
      const Query query(arguments, row);
      query.write_scores();
      Values::mix(query, shire, is_first_query);
      is_first_query = false;
    });
  });
}

}  // namespace etsim::kernels::et
