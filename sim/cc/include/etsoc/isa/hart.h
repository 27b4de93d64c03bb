// Which hart is running. The headers here offer the vendor's user-mode library by its names.
#pragma once

#include "etsim/inline.h"

#define SOC_MINIONS_PER_SHIRE 32
#define THIS_SHIRE 0xFF

#define ETSIM_HART_CONSTANT ETSIM_DEVICE_INLINE __attribute__((const)) unsigned

ETSIM_HART_CONSTANT get_hart_id(void) {
  uint64_t id;
  __asm__ volatile("csrr %0, hartid" : "=r"(id));
  return (unsigned)id;
}
ETSIM_HART_CONSTANT get_thread_id(void) { return get_hart_id() % 2; }
ETSIM_HART_CONSTANT get_minion_id(void) { return get_hart_id() / 2; }  // on the chip, not in the shire
ETSIM_HART_CONSTANT get_neighborhood_id(void) { return get_hart_id() / 16 % 4; }
ETSIM_HART_CONSTANT get_shire_id(void) { return get_hart_id() / 64; }
