// Sharing work among the harts of a launch, whatever its shire mask.
#pragma once

#include "kernels/et/lib/row.hpp"

namespace etsim::kernels::et {

inline constexpr int kDone = 0;
inline constexpr int kUnsupported = -1;  // a negative return fails the launch

inline constexpr uint32_t kShires = 32;
inline constexpr uint32_t kMinionsPerShire = 32;
inline constexpr uint32_t kHartsPerShire = 2 * kMinionsPerShire;

struct Environment {
  uint64_t version;
  uint64_t shire_mask;
};

ETSIM_INLINE uint32_t hart_id() {
  uint64_t id = 0;
  asm("csrr %0, hartid" : "=r"(id));
  return id;
}

ETSIM_INLINE uint32_t count_ones(uint32_t bits) {
  uint32_t count = 0;
  for (; bits != 0; bits &= bits - 1) ++count;
  return count;
}

// The first harts of all the minions come before the second ones.
ETSIM_INLINE uint32_t place_in_shire() {
  return hart_id() % 2 * kMinionsPerShire + hart_id() / 2 % kMinionsPerShire;
}

struct Team {
  uint32_t rank;  // this hart's; at least 2^31 on the master shire, which takes no work
  uint32_t size;
};

// Ranks go across the shires first and to the second harts last, so that a small job has L2s and miss
// handlers to itself.
ETSIM_INLINE Team team_of(const void* environment) {
  const auto mask = static_cast<uint32_t>(static_cast<const Environment*>(environment)->shire_mask);
  const uint32_t shire = hart_id() / kHartsPerShire;
  const uint32_t place = place_in_shire();
  if (shire >= kShires) [[unlikely]] {
    return {UINT32_MAX, 0};
  }
  if (mask == UINT32_MAX) [[likely]] {
    return {place * kShires + shire, kShires * kHartsPerShire};
  }
  const uint32_t shires = count_ones(mask);
  return {place * shires + count_ones(mask & ((1U << shire) - 1)), shires * kHartsPerShire};
}

// In a loop, stops the compiler from copying the arguments to the stack ahead of it: each line of stack costs
// a miss and a write-back.
ETSIM_INLINE void forget_arguments() { asm volatile("" : : : "memory"); }

// Out of line, so that a hart without work returns before it has touched its stack. For the same reason its
// parameters are single words, which stay in registers.
template <class Work, class... Context>
[[gnu::noinline, gnu::flatten]] int work_through(uint32_t first, uint32_t step, uint32_t count, Work work,
                                                 Context... context) {
  prepare_lane_numbers();
  for (uint32_t item = first; item < count; item += step) {
    forget_arguments();
    work(item, context...);
  }
  return kDone;
}

// Calls `work(item, context...)` on exactly one hart for each item below `count`.
template <class Work, class... Context>
ETSIM_INLINE int share_items(const void* environment, int64_t count, Work work, Context... context) {
  const Team team = team_of(environment);
  if (team.rank >= count) return kDone;
  return work_through(team.rank, team.size, static_cast<uint32_t>(count), work, context...);
}

// Calls `work(index)` on exactly one hart for each of the tensor's rows.
template <class Work>
ETSIM_INLINE int share_rows(const void* environment, const Tensor& tensor, Work work) {
  const auto on_row = [](uint32_t row, const Tensor* whole, Work inner) { inner(row_index(*whole, row)); };
  return share_items(environment, tensor.rows(), on_row, &tensor, work);
}

// In a row that starts on a cache line, chunks of this size share no line.
inline constexpr int64_t kChunkElements = 64;

template <int64_t kElements = kChunkElements>
ETSIM_INLINE uint32_t chunks_per_row(const Tensor& tensor) {
  return static_cast<uint32_t>(tensor.ne[0] + kElements - 1) / kElements;
}

// Calls `work(chunk)` on exactly one hart for each chunk, so that even a single row keeps many harts busy.
template <int64_t kElements = kChunkElements, class Work>
ETSIM_INLINE int share_chunks(const void* environment, const Tensor& tensor, Work work) {
  const auto on_chunk = [](uint32_t item, const Tensor* whole, Work inner) {
    const int64_t first = take_index(item, chunks_per_row<kElements>(*whole)) * kElements;
    inner(Chunk{row_index(*whole, item), first, smaller(whole->ne[0] - first, kElements)});
  };
  return share_items(environment, tensor.rows() * chunks_per_row<kElements>(tensor), on_chunk, &tensor, work);
}

}  // namespace etsim::kernels::et
