// One row's RMS norm, shared by the two harts of a minion.
//
// Each hart has L1 sets of its own, so the two see each other's stores only through the L2. They pass one
// line of the L2 scratchpad there and back:
//
//   hart 1: write the partial sum, flush, signal                      await, evict, read the scale
//   hart 0:                 await, read it, write the scale, flush, signal
//
// Hart 0 needs no evict, since a launch starts with empty L1s. Hart 1 still holds the copy that it flushed.
#pragma once

#include "kernels/et/lib/harts.hpp"
#include "kernels/et/lib/norm.hpp"
#include "kernels/et/lib/shire_barrier.hpp"

namespace etsim::kernels::et {

// The steps by which a minion's harts hand a line to each other.
struct SiblingLink {
  ETSIM_INLINE static void flush(uint64_t line) { flush_to_l2(line); }
  ETSIM_INLINE static void evict(uint64_t line) { evict_to_l2(line); }

  // Adds a credit to the sibling's counter 0.
  ETSIM_INLINE static void signal() {
    constexpr uint64_t kBytesPerThread = 16;
    const uint64_t sibling = 1 - hart_id() % 2;
    const uint64_t minions = uint64_t{1} << (hart_id() / 2 % kMinionsPerShire);
    asm volatile("fence\n sd %0, 0(%1)"
                 :
                 : "r"(minions), "r"(kOwnShireCredits + sibling * kBytesPerThread)
                 : "memory");
  }

  ETSIM_INLINE static void await() { take_credit(); }
};

struct Mailbox {
  static constexpr uint64_t kAddress = kOwnScratchpad;

  float partial_sum;
  float scale;
};

template <class Link>
ETSIM_INLINE float agree_on_scale(const NormMulArguments& arguments, float squares, Link link) {
  auto& mailbox = *reinterpret_cast<volatile Mailbox*>(Mailbox::kAddress);
  if (hart_id() % 2 == 1) {
    mailbox.partial_sum = squares;
    link.flush(Mailbox::kAddress);
    link.signal();
    link.await();
    link.evict(Mailbox::kAddress);
    return mailbox.scale;
  }
  link.await();
  const float scale = norm_scale(squares + mailbox.partial_sum, arguments.x.ne[0], arguments.eps);
  mailbox.scale = scale;
  link.flush(Mailbox::kAddress);
  link.signal();
  return scale;
}

// The halves meet a whole number of cache lines into the row.
ETSIM_INLINE Chunk own_half(int64_t length) {
  const int64_t middle = length / (2 * kFloatsPerLine) * kFloatsPerLine;
  return hart_id() % 2 == 0 ? Chunk{{}, 0, middle} : Chunk{{}, middle, length - middle};
}

template <class FirstPass, class Link>
[[gnu::noinline, gnu::flatten]] int normalise_half(const NormMulArguments& arguments, FirstPass first_pass,
                                                   Link link) {
  prepare_lane_numbers();
  const Chunk half = own_half(arguments.x.ne[0]);
  scale_and_weigh(arguments, half, agree_on_scale(arguments, first_pass(half), link));
  return kDone;
}

// Runs on the first minion of the launch's first shire. `first_pass(half)` gives a half's sum of squares.
template <class FirstPass, class Link = SiblingLink>
ETSIM_INLINE int normalise_with_two_harts(const NormMulArguments& arguments, const void* environment,
                                          FirstPass first_pass, Link link = {}) {
  if (hart_id() % kHartsPerShire >= 2) return kDone;
  const uint64_t earlier_shires = (uint64_t{1} << (hart_id() / kHartsPerShire)) - 1;
  if ((static_cast<const Environment*>(environment)->shire_mask & earlier_shires) != 0) return kDone;
  if (arguments.x.rows() != 1) return kUnsupported;
  return normalise_half(arguments, first_pass, link);
}

}  // namespace etsim::kernels::et
