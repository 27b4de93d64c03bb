// Fences, waits, fast local barriers and credit counters.
// As in the vendor's library, none of these keeps the compiler from moving memory accesses across it.
#pragma once

#include "etsoc/isa/hart.h"

#define CACHE_LINE_SIZE 64
#define SHIRE_MASTER 32
#define SHIRE_OWN THIS_SHIRE
#define THREAD_0 0
#define THREAD_1 1

typedef enum { FCC_0, FCC_1 } fcc_t;

#define NOP __asm__ volatile("nop");
#define FENCE __asm__ volatile("fence");

#define ETSIM_WAIT_FOR(event) __asm__ volatile("csrwi tensor_wait, " #event);
#define WAIT_TENSOR_LOAD_0 ETSIM_WAIT_FOR(0)
#define WAIT_TENSOR_LOAD_1 ETSIM_WAIT_FOR(1)
#define WAIT_TENSOR_LOAD_L2_0 ETSIM_WAIT_FOR(2)
#define WAIT_TENSOR_LOAD_L2_1 ETSIM_WAIT_FOR(3)
#define WAIT_PREFETCH_0 ETSIM_WAIT_FOR(4)
#define WAIT_PREFETCH_1 ETSIM_WAIT_FOR(5)
#define WAIT_CACHEOPS ETSIM_WAIT_FOR(6)
#define WAIT_TENSOR_FMA ETSIM_WAIT_FOR(7)
#define WAIT_TENSOR_STORE ETSIM_WAIT_FOR(8)
#define WAIT_TENSOR_REDUCE ETSIM_WAIT_FOR(9)
#define WAIT_TENSOR_QUANT ETSIM_WAIT_FOR(10)

// Arrives at a barrier without waiting. Gives 1 to the hart that finds `others` there before it.
ETSIM_DEVICE_INLINE uint64_t flbarrier(uint64_t barrier, uint64_t others) {
  uint64_t is_last;
  __asm__ volatile("csrrw %0, flb, %1" : "=r"(is_last) : "r"(others << 5 | barrier % 32));
  return is_last;
}

// Gives a credit to one thread of each minion in the mask.
ETSIM_DEVICE_INLINE void fcc_send(uint32_t shire, uint32_t thread, uint32_t counter, uint64_t minions) {
  volatile uint64_t* const increments = (volatile uint64_t*)(UINT64_C(0x1003400c0) | shire << 22);
  increments[thread << 1 | counter] = minions;
}

// Waits for a credit, and takes it.
ETSIM_DEVICE_INLINE void fcc_consume(uint64_t counter) { __asm__ volatile("csrw fcc, %0" : : "r"(counter)); }
