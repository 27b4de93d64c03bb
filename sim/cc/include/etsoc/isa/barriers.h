// A barrier among the harts of one shire.
#pragma once

#include "etsoc/isa/utils.h"

// The last of `harts` to arrive wakes the threads in the two masks of minions, and is the one that gets 1.
ETSIM_DEVICE_INLINE uint64_t shire_barrier(uint64_t barrier, uint64_t counter, uint64_t harts,
                                           uint64_t even_threads, uint64_t odd_threads) {
  const uint64_t is_last = flbarrier(barrier, harts - 1);
  if (is_last != 0) {
    fcc_send(SHIRE_OWN, THREAD_0, (uint32_t)counter, even_threads);
    fcc_send(SHIRE_OWN, THREAD_1, (uint32_t)counter, odd_threads);
  }
  fcc_consume(counter);
  return is_last;
}
