// Cache operations. Those of the firmware's own CSRs would trap, and are left out.
#pragma once

#include "etsim/cache_operations.h"

ETSIM_CACHE_OPERATIONS()

// Like the vendor's, it goes one line too far for each 16.
ETSIM_DEVICE_INLINE void evict_va_all(uint64_t masked, uint64_t level, uint64_t address, uint64_t more,
                                      uint64_t stride, uint64_t id) {
  for (;; address += 16 * stride, more -= 15) {
    evict_va(masked, level, address, more < 15 ? more : 15, stride, id);
    if (more <= 15) return;
  }
}

ETSIM_DEVICE_INLINE void evict(enum cop_dest level, const volatile void* start, uint64_t bytes) {
  evict_va_all(0, level, (uint64_t)start, etsim_further_lines(start, bytes), CACHE_LINE_SIZE, 0);
}
