// Accesses that pass the L1 by. A local one is made in the shire's L2, and a global one at the line's home.
#pragma once

#include "etsim/inline.h"

#define ETSIM_UPDATE(name, mnemonic, type)                                              \
  ETSIM_DEVICE_INLINE type name(volatile type* place, type value) {                     \
    type before;                                                                        \
    __asm__ volatile(mnemonic " %0, %2, %1" : "=r"(before), "+A"(*place) : "r"(value)); \
    return before;                                                                      \
  }

#define ETSIM_SIGNED_ACCESSES(scope, bits)                                                     \
  ETSIM_DEVICE_INLINE int##bits##_t atomic_load_signed_##scope##_##bits(                       \
      const volatile int##bits##_t* place) {                                                   \
    return (int##bits##_t)atomic_load_##scope##_##bits((const volatile uint##bits##_t*)place); \
  }                                                                                            \
  ETSIM_DEVICE_INLINE void atomic_store_signed_##scope##_##bits(volatile int##bits##_t* place, \
                                                                int##bits##_t value) {         \
    atomic_store_##scope##_##bits((volatile uint##bits##_t*)place, (uint##bits##_t)value);     \
  }

#define ETSIM_WORD_ATOMICS(scope, bits, suffix, type)                                                        \
  ETSIM_UPDATE(atomic_exchange_##scope##_##bits, "amoswap" suffix, type)                                     \
  ETSIM_UPDATE(atomic_add_##scope##_##bits, "amoadd" suffix, type)                                           \
  ETSIM_UPDATE(atomic_add_signed_##scope##_##bits, "amoadd" suffix, int##bits##_t)                           \
  ETSIM_UPDATE(atomic_and_##scope##_##bits, "amoand" suffix, type)                                           \
  ETSIM_UPDATE(atomic_or_##scope##_##bits, "amoor" suffix, type)                                             \
  ETSIM_DEVICE_INLINE type atomic_load_##scope##_##bits(const volatile type* place) {                        \
    type value;                                                                                              \
    __asm__ volatile("amoor" suffix " %0, zero, %1" : "=r"(value) : "A"(*place));                            \
    return value;                                                                                            \
  }                                                                                                          \
  ETSIM_DEVICE_INLINE void atomic_store_##scope##_##bits(volatile type* place, type value) {                 \
    __asm__ volatile("amoswap" suffix " zero, %1, %0" : "=A"(*place) : "r"(value));                          \
  }                                                                                                          \
  ETSIM_DEVICE_INLINE type atomic_compare_and_exchange_##scope##_##bits(volatile type* place, type expected, \
                                                                        type value) {                        \
    type before;                                                                                             \
    register type compared __asm__("x31") = expected;                                                        \
    __asm__ volatile("amocmpswap" suffix " %0, %2, %1"                                                       \
                     : "=r"(before), "+A"(*place)                                                            \
                     : "r"(value), "r"(compared));                                                           \
    return before;                                                                                           \
  }                                                                                                          \
  ETSIM_SIGNED_ACCESSES(scope, bits)

// There are stores of these sizes, but no loads.
#define ETSIM_SMALL_ATOMICS(scope, bits, store, type)                                              \
  ETSIM_DEVICE_INLINE type atomic_load_##scope##_##bits(const volatile type* place) {              \
    const uintptr_t offset = (uintptr_t)place % 4;                                                 \
    return (type)(atomic_load_##scope##_32((uint32_t*)((uintptr_t)place - offset)) >> 8 * offset); \
  }                                                                                                \
  ETSIM_DEVICE_INLINE void atomic_store_##scope##_##bits(volatile type* place, type value) {       \
    __asm__ volatile(store " %1, %0" : "=A"(*place) : "r"(value));                                 \
  }                                                                                                \
  ETSIM_SIGNED_ACCESSES(scope, bits)

ETSIM_WORD_ATOMICS(local, 32, "l.w", uint32_t)
ETSIM_WORD_ATOMICS(local, 64, "l.d", uint64_t)
ETSIM_WORD_ATOMICS(global, 32, "g.w", uint32_t)
ETSIM_WORD_ATOMICS(global, 64, "g.d", uint64_t)
ETSIM_SMALL_ATOMICS(local, 8, "sbl", uint8_t)
ETSIM_SMALL_ATOMICS(local, 16, "shl", uint16_t)
ETSIM_SMALL_ATOMICS(global, 8, "sbg", uint8_t)
ETSIM_SMALL_ATOMICS(global, 16, "shg", uint16_t)
