// Locks, flags and a barrier in memory. Those that sleep use credit counter 0 unless they name one.
#pragma once

#include <stdbool.h>

#include "etsoc/isa/atomic.h"
#include "etsoc/isa/utils.h"

#define ETSIM_LINE_ALIGNED __attribute__((aligned(CACHE_LINE_SIZE)))

// Spin locks, and flags whose waiter sleeps until the notifier, which is of the same shire, wakes it.
#define ETSIM_LOCKS_AND_FLAGS(scope)                                                                      \
  typedef struct ETSIM_LINE_ALIGNED {                                                                     \
    uint32_t flag;                                                                                        \
  } scope##_fcc_flag_t;                                                                                   \
  ETSIM_DEVICE_INLINE void init_##scope##_spinlock(spinlock_t* lock, bool is_held) {                      \
    atomic_store_##scope##_32(&lock->flag, is_held);                                                      \
  }                                                                                                       \
  ETSIM_DEVICE_INLINE void acquire_##scope##_spinlock(spinlock_t* lock) {                                 \
    for (uint32_t is_held = 1; is_held != 0;) {                                                           \
      is_held = atomic_exchange_##scope##_32(&lock->flag, 1);                                             \
      FENCE                                                                                               \
    }                                                                                                     \
  }                                                                                                       \
  ETSIM_DEVICE_INLINE void release_##scope##_spinlock(spinlock_t* lock) {                                 \
    init_##scope##_spinlock(lock, false);                                                                 \
    FENCE                                                                                                 \
  }                                                                                                       \
  ETSIM_DEVICE_INLINE void etsim_await_##scope(fcc_t counter, scope##_fcc_flag_t* flag) {                 \
    for (uint32_t value = 0; value != 1; value = atomic_exchange_##scope##_32(&flag->flag, 0))            \
      wait_fcc(counter);                                                                                  \
  }                                                                                                       \
  ETSIM_DEVICE_INLINE void etsim_notify_##scope(fcc_t counter, scope##_fcc_flag_t* flag, uint32_t minion, \
                                                uint32_t thread) {                                        \
    atomic_store_##scope##_32(&flag->flag, 1);                                                            \
    FENCE                                                                                                 \
    for (uint32_t value = 1; value != 0; value = atomic_load_##scope##_32(&flag->flag)) {                 \
      SEND_FCC(THIS_SHIRE, thread, counter, 1U << minion);                                                \
      FENCE                                                                                               \
    }                                                                                                     \
  }                                                                                                       \
  ETSIM_DEVICE_INLINE void scope##_fcc_flag_init(scope##_fcc_flag_t* flag) {                              \
    atomic_store_##scope##_32(&flag->flag, 0);                                                            \
  }                                                                                                       \
  ETSIM_DEVICE_INLINE void scope##_fcc_flag_wait(scope##_fcc_flag_t* flag) {                              \
    etsim_await_##scope(FCC_0, flag);                                                                     \
  }                                                                                                       \
  ETSIM_DEVICE_INLINE void scope##_fcc_flag_notify(scope##_fcc_flag_t* flag, uint32_t minion,             \
                                                   uint32_t thread) {                                     \
    etsim_notify_##scope(FCC_0, flag, minion, thread);                                                    \
  }

typedef struct ETSIM_LINE_ALIGNED {
  uint32_t flag;
} spinlock_t;

ETSIM_LOCKS_AND_FLAGS(local)
ETSIM_LOCKS_AND_FLAGS(global)

#define global_fcc_init global_fcc_flag_init
#define global_fcc_wait etsim_await_global
#define global_fcc_notify etsim_notify_global

typedef struct fcc_sync_cb_ {
  uint8_t fcc_id;
  global_fcc_flag_t fcc_flag;
} fcc_sync_cb_t;

ETSIM_DEVICE_INLINE void local_fcc_flag_notify_no_ack(local_fcc_flag_t* flag, uint32_t minion,
                                                      uint32_t thread) {
  atomic_store_local_32(&flag->flag, 1);
  FENCE
  SEND_FCC(THIS_SHIRE, thread, FCC_0, 1U << minion);
}

ETSIM_DEVICE_INLINE void local_spinwait_set(spinlock_t* lock, uint32_t value) {
  atomic_store_local_32(&lock->flag, value);
  FENCE
}

// False after `most_turns` without the value. 0 is no limit.
ETSIM_DEVICE_INLINE bool local_spinwait_wait(const spinlock_t* lock, uint32_t value, uint64_t most_turns) {
  while (atomic_load_local_32(&lock->flag) != value) {
    FENCE
    if (most_turns != 0 && --most_turns == 0) return false;
  }
  return true;
}

typedef struct ETSIM_LINE_ALIGNED {
  uint32_t in;
  uint32_t out;
} local_fcc_barrier_t;

ETSIM_DEVICE_INLINE void local_fcc_barrier_init(local_fcc_barrier_t* barrier) {
  atomic_store_local_64((uint64_t*)(void*)barrier, 0);
}

// For one use. The last hart to arrive gets true, and signals until all the others have woken.
ETSIM_DEVICE_INLINE bool local_fcc_barrier(local_fcc_barrier_t* barrier, uint32_t harts, uint32_t minions) {
  const bool is_last = atomic_add_local_32(&barrier->in, 1) + 1 == harts;
  while (is_last && atomic_load_local_32(&barrier->out) + 1 != harts) {
    for (unsigned thread = 0; thread < 2; ++thread) SEND_FCC(THIS_SHIRE, thread, FCC_0, minions);
    FENCE
  }
  for (bool may_go = is_last; !may_go; may_go = atomic_load_local_32(&barrier->in) == harts) wait_fcc(FCC_0);
  atomic_add_local_32(&barrier->out, 1);
  while (!is_last && atomic_load_local_32(&barrier->out) != harts) FENCE
  return is_last;
}
