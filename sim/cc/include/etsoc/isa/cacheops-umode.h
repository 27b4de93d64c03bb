// Cache operations. `more` is the number of lines after the first, up to 15. `masked` applies tensor_mask.
#pragma once

#include "etsoc/isa/syscall.h"
#include "etsoc/isa/utils.h"

enum cop_dest { to_L1, to_L2, to_L3, to_Mem };

ETSIM_DEVICE_INLINE uint64_t etsim_cache_command(uint64_t masked, uint64_t level, uint64_t place,
                                                 uint64_t more) {
  return masked << 63 | level % 4 << 58 | place | more % 16;
}

#define ETSIM_LINE_BITS UINT64_C(0xffffffffffc0)
#define ETSIM_BY_ADDRESS(csr)                                                                                \
  ETSIM_DEVICE_INLINE void cache_ops_##csr(uint64_t masked, uint64_t level, uint64_t address, uint64_t more, \
                                           uint64_t stride, uint64_t id) {                                   \
    const uint64_t command = etsim_cache_command(masked, level, address & ETSIM_LINE_BITS, more);            \
    register uint64_t step __asm__("x31") = (stride & ETSIM_LINE_BITS) | id % 2;                             \
    __asm__ volatile("csrw " #csr ", %0" : : "r"(command), "r"(step));                                       \
  }
ETSIM_BY_ADDRESS(evict_va)
ETSIM_BY_ADDRESS(flush_va)
ETSIM_BY_ADDRESS(prefetch_va)

ETSIM_DEVICE_INLINE void cache_ops_evict(enum cop_dest level, const volatile void* start, uint64_t bytes) {
  const uint64_t address = (uint64_t)start;
  cache_ops_evict_va(0, level, address, (address % CACHE_LINE_SIZE + bytes) / CACHE_LINE_SIZE,
                     CACHE_LINE_SIZE, 0);
}

#define ETSIM_BY_SET_AND_WAY(name, call)                                                                 \
  ETSIM_DEVICE_INLINE int64_t cache_ops_priv_##name(uint64_t masked, uint64_t level, uint64_t way,       \
                                                    uint64_t set, uint64_t more) {                       \
    return syscall(call, etsim_cache_command(masked, level, set % 16 << 14 | way % 4 << 6, more), 0, 0); \
  }
ETSIM_BY_SET_AND_WAY(evict_sw, SYSCALL_CACHE_OPS_EVICT_SW)
ETSIM_BY_SET_AND_WAY(flush_sw, SYSCALL_CACHE_OPS_FLUSH_SW)

ETSIM_DEVICE_INLINE int64_t cache_ops_priv_evict_l1(uint64_t masked, uint64_t level) {
  return syscall(SYSCALL_CACHE_OPS_EVICT_L1, masked, level, 0);
}

ETSIM_DEVICE_INLINE int64_t cache_ops_priv_evict_whole_l1_l2(void) {
  return syscall(SYSCALL_CACHE_OPS_EVICT_WHOLE_L1_L2, 0, 0, 0);
}
