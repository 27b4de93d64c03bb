// Whole lines of floats, up to four at a time, into registers and from there to their home.
//
// A store through the L1 would first fetch the line that it replaces. A tensor store does not, but only a
// minion's first hart may make one.
#pragma once

#include "kernels/et/lib/near_stack.hpp"
#include "kernels/et/lib/parts.hpp"
#include "kernels/et/lib/prefetch.hpp"
#include "kernels/et/lib/slab.hpp"

namespace etsim::kernels::et {

// Either lies in consecutive registers, as a tensor store needs. They leave vectors 0, 1, 18 and 19 free.
using LowBatch = Slab<2>;
using HighBatch = Slab<10>;

inline constexpr int32_t kBatchLines = kSlabVectors / 2;
inline constexpr uint64_t kBatchBytes = kBatchLines * kLineBytes;

// Until this has returned, the registers of a `send_lines` must stay as they are.
ETSIM_INLINE void await_sent_lines() { asm volatile("csrwi tensor_wait, 8" : : : "memory"); }

// The lines lie in pairs of registers, from `First` on.
template <class First>
ETSIM_INLINE void send_lines(First, uint64_t address, uint64_t lines, uint64_t stride = kLineBytes) {
  constexpr uint64_t kRowsOfOneLine = uint64_t{First::kRegister} << 57 | uint64_t{3} << 55;
  asm volatile("mv x31, %1\n fence\n csrw tensor_store, %0"
               :
               : "r"(kRowsOfOneLine | (lines - 1) << 51 | address), "r"(stride)
               : "x31", "memory");
}

// Calls `body.operator()<n>(vector)` for the vectors of the batch's first lines, of which there is at least
// one.
template <class Batch, int kLine = 0, class Body>
ETSIM_INLINE void each_of_lines(int32_t lines, Body body) {
  body.template operator()<2 * kLine>(Batch::template kAt<2 * kLine>);
  body.template operator()<2 * kLine + 1>(Batch::template kAt<2 * kLine + 1>);
  if constexpr (kLine + 1 < kBatchLines) {
    if (lines > kLine + 1) [[likely]] {
      each_of_lines<Batch, kLine + 1>(lines, body);
    }
  }
}

// Calls `body(offset, lines)` for each batch of a run, with its offset in bytes and the lines from there on.
template <class Body>
ETSIM_INLINE void for_each_batch(int32_t lines, Body body) {
  for (int32_t done = 0; done < lines; done += kBatchLines) body(done * kLineBytes, lines - done);
}

// Leaves the batch's other vectors as they are.
template <class Batch>
ETSIM_INLINE void load_batch(uint64_t address, int32_t lines) {
  each_of_lines<Batch>(lines,
                       [&]<int kIndex>(auto vector) { load_words<kIndex * kWindowBytes>(vector, address); });
}

template <class Batch>
ETSIM_INLINE void send_batch(uint64_t address, int32_t lines) {
  send_lines(Batch::template kAt<0>, address, smaller(lines, kBatchLines));
}

ETSIM_INLINE void copy_batch(uint64_t source, uint64_t destination, int32_t lines) {
  prefetch_lines(source, lines);
  await_sent_lines();
  load_batch<LowBatch>(source, lines);
  send_batch<LowBatch>(destination, lines);
}

// Calls `body(low, high)` for each pair of the two batches' vectors.
template <class Body>
ETSIM_INLINE void each_pair(Body body) {
  LowBatch::each([&]<int kIndex>(auto low) { body(low, HighBatch::kAt<kIndex>); });
}

// To 32 aligned bytes, at their home. The mask must be full.
template <class V>
ETSIM_INLINE void store_globally(V, uint64_t address) {
  asm volatile("fswg.ps f%0, (%1)" : : "i"(V::kRegister), "r"(address));
}

// Narrows a line of floats to the 32 aligned bytes at `address`, at their home. Overwrites both vectors.
template <class First, class Second>
ETSIM_INLINE void send_as_halves(First first, Second second, uint64_t address) {
  float_to_half(first, first);
  float_to_half(second, second);
  asm volatile("fpackreph.pi f%0, f%0" : : "i"(First::kRegister));
  set_mask(0xf0);
  asm volatile("fpackreph.pi f%0, f%1" : : "i"(First::kRegister), "i"(Second::kRegister));
  set_mask(kAllLanes);
  store_globally(first, address);
}

// The whole of a kernel whose workers call `work(arguments, environment)`.
template <class Arguments, class Work>
ETSIM_INLINE int on_workers(const void* params, const void* environment, Work) {
  if (!is_worker()) return kDone;
  return on_near_stack<Arguments>(params, environment, [](const Arguments& arguments, const void* inner) {
    Work{}(arguments, inner);
    await_prefetches();
    await_sent_lines();
  });
}

// Calls `work(part)` for this minion's batches of the tensor's rows.
template <uint32_t kLines = kBatchLines, class Work>
ETSIM_INLINE void share_lines(const void* environment, const Tensor& floats, Work work) {
  for_each_part<kLines>(environment, floats.rows(), lines_in_row(floats), work);
}

}  // namespace etsim::kernels::et
