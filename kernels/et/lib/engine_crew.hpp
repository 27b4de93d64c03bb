// The two harts of a minion in a product on the matrix engine.
//
// Both walk through the same loops. The first does the work. The second only asks for the operands, a few
// pieces ahead, and the first gives it a credit for each piece that it takes.
#pragma once

#include "kernels/et/lib/prefetch.hpp"
#include "kernels/et/lib/product_blocks.hpp"
#include "kernels/et/lib/shire_barrier.hpp"
#include "kernels/et/lib/tensor_unit.hpp"

namespace etsim::kernels::et::dense {

class Crew {
 public:
  ETSIM_INLINE Crew() : works_(hart_id() % 2 == 0), minion_(hart_id() / 2 % kMinionsPerShire) {
    if (!works_) limit_requests(kRequests);
  }

  ETSIM_INLINE bool works() const { return works_; }
  ETSIM_INLINE uint32_t minion() const { return minion_; }

  // Up to 16 lines that the first hart is about to read.
  ETSIM_INLINE void fetch(uint64_t address, uint64_t stride, uint32_t lines) {
    if (address < kDram) return;
    if (works_) {
      asm volatile("sd %0, 16(%1)" : : "r"(uint64_t{1} << minion_), "r"(kOwnShireCredits));
      return;
    }
    if (lead_ == kLongestLead) {
      take_credit();
    } else {
      ++lead_;
    }
    prefetch_lines(address, lines, stride);
  }

  ETSIM_INLINE void fetch_bytes(uint64_t address, uint32_t bytes) {
    fetch(address, kLineBytes, divided_up(address % kLineBytes + bytes, kLineBytes));
  }

  // The shire's first harts wait for each other, and for all that they have stored.
  ETSIM_INLINE void meet() const {
    if (!works_) return;
    tensor::wait<tensor::Event::store>();
    if (arrives_last(0, kMinionsPerShire)) release_first_harts(UINT32_MAX);
    take_credit();
  }

  ETSIM_INLINE void finish() {
    if (works_) return tensor::wait<tensor::Event::store>();
    for (; lead_ != 0; --lead_) take_credit();
    tensor::wait<tensor::Event::prefetch>();
    limit_requests(kUsualRequests);
  }

 private:
  static constexpr uint64_t kDram = uint64_t{1} << 39;  // a scratchpad cannot be prefetched
  static constexpr uint32_t kLongestLead = 8;           // for all the minions, half of the L2
  static constexpr uint64_t kRequests = 4;  // more would fill a bank's queue, which holds up the hits too

  bool works_;
  uint32_t minion_;
  uint32_t lead_ = 0;
};

}  // namespace etsim::kernels::et::dense
