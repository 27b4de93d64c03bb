// FLASH_ATTN_EXT for few queries. Each worker adds up the values of its own positions, and sends the sums to
// the scratchpad. Then each takes eight elements of all the sums.
#include "kernels/et/lib/shire_attention.hpp"

namespace etsim::kernels::et {
namespace {

constexpr uint64_t kSumsAddress = kEndOfScores;
constexpr uint64_t kSumsBytes = kMaxAttentionValues * sizeof(float) + kLineBytes;  // of one worker
static_assert(kSumsAddress + kMinionsPerShire * kSumsBytes <= kNearStacks);

struct ValuesByPosition {
  static void fetch_from_dram(const Query& query) { query.fetch_positions_from_dram(query.v()); }

  static void mix(const Query& query, RowGroup& shire, bool is_first_query) {
    const Row values = query.rows_of(query.v());
    const int64_t size = query.v().ne[0];
    const uint64_t result = query.result();
    if (minion_in_shire() == 0) prefetch<CacheLevel::l3>(result, result + size * sizeof(float));
    query.write_weights(shire, is_first_query);
    for (int64_t done = 0; done < size; done += kSlabElements) {
      add_values(query, {values.address + done * kHalfBytes, values.stride},
                 smaller(size - done, kSlabElements));
      send_batch<LowBatch>(kSumsAddress + minion_in_shire() * kSumsBytes + done * sizeof(float), kBatchLines);
      await_sent_lines();
    }
    merge(Query::share_of_weight(shire), size, result);
  }

  // A hidden position has no weight, and is not read.
  static void add_values(const Query& query, Row values, int64_t size) {
    constexpr Vector<18> kWeight;
    LowBatch::clear();
    query.for_each_run([&](int32_t first, int32_t count) {
      fetch_rows<CacheLevel::l2>(values.from(first), count, size * kHalfBytes);
      for (int32_t position = first; position < first + count; ++position) {
        const auto weight = read<uint32_t>(kWeightsAddress + position * sizeof(float));
        if (weight == 0) continue;
        broadcast_integer(kWeight, weight);
        HighBatch::load<Type::f16>(values.from(position).address, size);
        each_pair([&](auto sum, auto value) { multiply_add(sum, value, kWeight, sum); });
      }
    });
  }

  static void merge(float share, int64_t size, uint64_t result) {
    constexpr Vector<0> kSum;
    for (int64_t first = minion_in_shire() * kLanes; first < size; first += kLanes * kMinionsPerShire) {
      broadcast(kSum, 0);
      for (uint32_t worker = 0; worker < kMinionsPerShire; worker += kSlabVectors) {
        const uint64_t sums = kSumsAddress + worker * kSumsBytes + first * sizeof(float);
        LowBatch::each([&]<int kIndex>(auto term) { load_locally(term, sums + kIndex * kSumsBytes); });
        LowBatch::each([&]<int>(auto term) { add(kSum, kSum, term); });
      }
      broadcast(kScratch0, share);
      multiply(kSum, kSum, kScratch0);
      store_globally(kSum, result + first * sizeof(float));
    }
  }
};

}  // namespace

extern "C" int entry_point(void* params, void* env) {
  return attend_in_shires<ValuesByPosition>(params, env);
}

}  // namespace etsim::kernels::et
