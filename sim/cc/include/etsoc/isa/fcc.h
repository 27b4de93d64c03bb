// Credit counters: each hart has two, and waits on them for others' signals.
#pragma once

#include "etsoc/isa/esr_defines.h"

typedef enum { FCC_0, FCC_1 } fcc_t;

// Gives a credit to one thread of each minion in the mask.
#define SEND_FCC(shire, thread, counter, minions) \
  (((volatile uint64_t*)ESR_SHIRE(shire, FCC_CREDINC_0))[2 * (thread) + (counter)] = (minions))

// Each waits for a credit, and takes it.
#define WAIT_FCC(counter) __asm__ volatile("csrwi fcc, %0" : : "I"(counter))
ETSIM_DEVICE_INLINE void wait_fcc(fcc_t counter) { ETSIM_WRITE_CSR(fcc, counter); }

ETSIM_DEVICE_INLINE uint64_t read_fcc(fcc_t counter) {
  return (uint16_t)(ETSIM_READ_CSR(fccnb) >> (counter == FCC_0 ? 0 : 16));
}

// Takes all the credits that are there.
ETSIM_DEVICE_INLINE void init_fcc(fcc_t counter) {
  for (uint64_t left = read_fcc(counter); left != 0; --left) wait_fcc(counter);
}
