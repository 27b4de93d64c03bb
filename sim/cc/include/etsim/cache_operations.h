// The cache operations of user mode, which two of the vendor's headers offer under two sets of names.
#pragma once

#include "etsoc/isa/cacheops_common.h"
#include "etsoc/isa/utils.h"

#define ETSIM_TO_LEVEL(prefix, csr)                                                                      \
  ETSIM_DEVICE_INLINE void prefix##csr(uint64_t masked, uint64_t level, uint64_t address, uint64_t more, \
                                       uint64_t stride, uint64_t id) {                                   \
    ETSIM_ON_LINES(csr, masked, ETSIM_FIELD(level, 2, 58), address, more, stride, id);                   \
  }

#define ETSIM_IN_L1(prefix, csr)                                                                          \
  ETSIM_DEVICE_INLINE void prefix##csr(uint64_t masked, uint64_t address, uint64_t more, uint64_t stride, \
                                       uint64_t id) {                                                     \
    ETSIM_ON_LINES(csr, masked, 0, address, more, stride, id);                                            \
  }

ETSIM_DEVICE_INLINE void etsim_await_bank(const volatile uint64_t* control) {
  const uint8_t idle = 4;
  while ((uint8_t)(*control >> 24) != idle) {
  }
}

#define ETSIM_CACHE_OPERATIONS(prefix)                                                                  \
  ETSIM_TO_LEVEL(prefix, evict_va)                                                                      \
  ETSIM_TO_LEVEL(prefix, flush_va)                                                                      \
  ETSIM_TO_LEVEL(prefix, prefetch_va)                                                                   \
  ETSIM_IN_L1(prefix, lock_va)                                                                          \
  ETSIM_IN_L1(prefix, unlock_va)                                                                        \
  ETSIM_DEVICE_INLINE void prefix##ucache_control(uint64_t scratchpad, uint64_t rate, uint64_t most) {  \
    ETSIM_WRITE_CSR(ucache_control,                                                                     \
                    ETSIM_FIELD(most, 5, 6) | ETSIM_FIELD(rate, 3, 2) | ETSIM_FIELD(scratchpad, 1, 1)); \
  }                                                                                                     \
  ETSIM_DEVICE_INLINE enum l1d_mode prefix##get_l1d_mode(void) {                                        \
    const uint64_t mode = ETSIM_READ_CSR(ucache_control) % 4;                                           \
    return mode == 3 ? l1d_scp : mode == 1 ? l1d_split : l1d_shared;                                    \
  }                                                                                                     \
  ETSIM_DEVICE_INLINE void prefix##scp(uint64_t upper_bits, uint64_t lowest_bit) {                      \
    FENCE WAIT_CACHEOPS ETSIM_WRITE_CSR(ucache_control, upper_bits << 1 | lowest_bit % 2);              \
  }                                                                                                     \
  /* Sends on the pieces of lines that tensor stores have left in a bank. */                            \
  ETSIM_DEVICE_INLINE void prefix##cb_drain(uint64_t shire, uint64_t bank) {                            \
    volatile uint64_t* const control = (uint64_t*)ESR_CACHE(shire, bank, SC_IDX_COP_SM_CTL_USER);       \
    etsim_await_bank(control);                                                                          \
    *control = 0xa01;                                                                                   \
    etsim_await_bank(control);                                                                          \
  }

ETSIM_DEVICE_INLINE uint64_t etsim_further_lines(const volatile void* start, uint64_t bytes) {
  return ((uint64_t)start % CACHE_LINE_SIZE + bytes) / CACHE_LINE_SIZE;
}
