// Idioms shared by the cases.
#pragma once
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
#define LINE __attribute__((aligned(64)))
#define SCRATCHPAD(shire, offset) (0x80000000ul + ((uint64_t)(shire) << 23) + (offset))
#define OWN_SHIRE 0x7f
#define CSR_WRITE(csr, value) __asm__ volatile("csrw " #csr ", %0" : : "r"((uint64_t)(value)) : "memory")
#define CSR_READ(csr)                                           \
  ({                                                            \
    uint64_t v_;                                                \
    __asm__ volatile("csrr %0, " #csr : "=r"(v_) : : "memory"); \
    v_;                                                         \
  })
// A command that takes its stride from x31.
#define COMMAND(csr, value, stride)                                  \
  __asm__ volatile("mv x31, %1\ncsrw " #csr ", %0"                   \
                   :                                                 \
                   : "r"((uint64_t)(value)), "r"((uint64_t)(stride)) \
                   : "x31", "memory")
#define WAIT(event) __asm__ volatile("csrwi 0x830, " #event : : : "memory")

enum { TO_L2 = 1, TO_L3 = 2 };

INLINE unsigned hart(void) { return CSR_READ(0xcd0); }
INLINE uint64_t now(void) { return CSR_READ(0xc03); }
INLINE void fence(void) { __asm__ volatile("fence" : : : "memory"); }
INLINE void idle(unsigned laps) {
  while (laps--) __asm__ volatile("nop");
}

// At most 16 lines.
INLINE void evict(uint64_t level, const volatile void* first, uint64_t lines) {
  fence();
  COMMAND(0x89f, level << 58 | (uint64_t)first | (lines - 1), 64);
  WAIT(6);
}
INLINE void signal(uint64_t to) {
  fence();
  *(volatile uint64_t*)(0x1003400c0 + (to >> 6 << 22) + 16 * (to & 1)) = 1ul << (to >> 1 & 31);
}
INLINE void await(void) { CSR_WRITE(0x821, 0); }
INLINE uint32_t global_add(volatile void* word, uint32_t value) {
  __asm__ volatile("amoaddg.w %0, %0, (%1)" : "+r"(value) : "r"(word) : "memory");
  return value;
}
INLINE uint32_t global_swap(volatile void* word, uint32_t value) {
  __asm__ volatile("amoswapg.w %0, %0, (%1)" : "+r"(value) : "r"(word) : "memory");
  return value;
}
INLINE int64_t firmware(uint64_t number, uint64_t first, uint64_t second, uint64_t third) {
  register uint64_t a0 __asm__("a0") = number, a1 __asm__("a1") = first;
  register uint64_t a2 __asm__("a2") = second, a3 __asm__("a3") = third;
  __asm__ volatile("ecall" : "+r"(a0) : "r"(a1), "r"(a2), "r"(a3) : "memory");
  return a0;
}
// Makes the hart wait for a loaded value.
INLINE void use(uint32_t value) { __asm__ volatile("addi %0, %0, 1" : "+r"(value)); }
