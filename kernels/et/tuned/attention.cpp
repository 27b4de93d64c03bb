// MUL_MAT(k, q), SOFT_MAX and MUL_MAT(v, p) for a transposed V cache. A worker takes two rows of v at a time.
#include "kernels/et/lib/shire_attention.hpp"

namespace etsim::kernels::et {
namespace {

struct TransposedValues {
  static constexpr uint32_t kRowsAtOnce = 2 * kMinionsPerShire;
  static constexpr int64_t kFetchedAtOnce = 4 * kSlabElements;

  static uint32_t first_row() { return 2 * minion_in_shire(); }

  static void fetch_from_dram(const Query& query) {
    const Row values = query.rows_of(query.v());
    for (uint32_t row = first_row(); row < query.v().ne[1]; row += kRowsAtOnce) {
      fetch_rows<CacheLevel::l3>(values.from(row), 2, query.positions() * kHalfBytes);
    }
  }

  static void mix(const Query& query, RowGroup& shire, bool is_first_query) {
    constexpr Vector<18> kFirstDot;
    constexpr Vector<19> kSecondDot;
    const Row values = query.rows_of(query.v());
    const uint32_t rows = query.v().ne[1];
    const uint64_t result = query.result();
    const auto fetch = [&](uint32_t row, int64_t first) {
      if (row >= rows) return;
      const uint64_t bytes = smaller(query.positions() - first, kFetchedAtOnce) * kHalfBytes;
      fetch_rows<CacheLevel::l2>({values.from(row).address + first * kHalfBytes, values.stride}, 2, bytes);
    };
    fetch(first_row(), 0);
    if (minion_in_shire() == 0) prefetch<CacheLevel::l3>(result, result + rows * sizeof(float));
    query.write_weights(shire, is_first_query);
    const float share = Query::share_of_weight(shire);
    for (uint32_t row = first_row(); row < rows; row += kRowsAtOnce) {
      broadcast(kFirstDot, 0);
      broadcast(kSecondDot, 0);
      for (int64_t done = 0; done < query.positions(); done += kSlabElements) {
        const int64_t left = query.positions() - done;
        const uint64_t halves = values.from(row).address + done * kHalfBytes;
        if (done % kFetchedAtOnce == 0) {
          left > kFetchedAtOnce ? fetch(row, done + kFetchedAtOnce) : fetch(row + kRowsAtOnce, 0);
        }
        LowBatch::load<Type::f32>(kWeightsAddress + done * sizeof(float), left);
        add_products(kFirstDot, halves, left);
        add_products(kSecondDot, halves + values.stride, left);
      }
      const auto bits = [share](float dot) { return uint64_t{__builtin_bit_cast(uint32_t, dot * share)}; };
      const uint64_t both = bits(sum_of_lanes(kFirstDot)) | bits(sum_of_lanes(kSecondDot)) << 32;
      asm volatile("amoswapg.d x0, %0, (%1)" : : "r"(both), "r"(result + row * sizeof(float)));
    }
  }
};

}  // namespace

extern "C" int entry_point(void* params, void* env) {
  return attend_in_shires<TransposedValues>(params, env);
}

}  // namespace etsim::kernels::et
