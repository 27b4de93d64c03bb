// Cache operations, with those that the firmware does for a kernel.
#pragma once

#include "etsim/cache_operations.h"
#include "etsoc/isa/syscall.h"

ETSIM_CACHE_OPERATIONS(cache_ops_)

// Of at most 16 lines.
ETSIM_DEVICE_INLINE void cache_ops_evict(enum cop_dest level, const volatile void* start, uint64_t bytes) {
  cache_ops_evict_va(0, level, (uint64_t)start, etsim_further_lines(start, bytes), CACHE_LINE_SIZE, 0);
}

#define ETSIM_BY_SET_AND_WAY(name, call)                                                           \
  ETSIM_DEVICE_INLINE int64_t cache_ops_priv_##name(uint64_t masked, uint64_t level, uint64_t way, \
                                                    uint64_t set, uint64_t more) {                 \
    const uint64_t place = ETSIM_FIELD(set, 4, 14) | ETSIM_FIELD(way, 2, 6) | more % 16;           \
    return syscall(call, ETSIM_FIELD(masked, 1, 63) | ETSIM_FIELD(level, 2, 58) | place, 0, 0);    \
  }
ETSIM_BY_SET_AND_WAY(evict_sw, SYSCALL_CACHE_OPS_EVICT_SW)
ETSIM_BY_SET_AND_WAY(flush_sw, SYSCALL_CACHE_OPS_FLUSH_SW)

ETSIM_DEVICE_INLINE int64_t cache_ops_priv_l1_cache_lock_sw(uint64_t way, uint64_t address) {
  return syscall(SYSCALL_CACHE_OPS_LOCK_SW, ETSIM_FIELD(way, 2, 55) | ETSIM_FIELD(address >> 6, 34, 6), 0, 0);
}

ETSIM_DEVICE_INLINE int64_t cache_ops_priv_l1_cache_unlock_sw(uint64_t way, uint64_t set) {
  return syscall(SYSCALL_CACHE_OPS_UNLOCK_SW, ETSIM_FIELD(way, 2, 55) | ETSIM_FIELD(set, 4, 6), 0, 0);
}

ETSIM_DEVICE_INLINE int64_t cache_ops_priv_cache_invalidate(uint64_t instructions, uint64_t translations) {
  return syscall(SYSCALL_CACHE_OPS_INVALIDATE, ETSIM_FIELD(instructions, 1, 1) | translations % 2, 0, 0);
}

ETSIM_DEVICE_INLINE int64_t cache_ops_priv_evict_l1(uint64_t masked, uint64_t level) {
  return syscall(SYSCALL_CACHE_OPS_EVICT_L1, masked, level, 0);
}

ETSIM_DEVICE_INLINE int64_t cache_ops_priv_evict_whole_l1_l2(void) {
  return syscall(SYSCALL_CACHE_OPS_EVICT_WHOLE_L1_L2, 0, 0, 0);
}
