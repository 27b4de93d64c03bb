// One probe for each way to meet a limit, chosen with -DPROBE. A probe's name starts with its limiter.
#include "et.h"
#ifndef PROBE
#define PROBE issue
#endif

#define REPEAT(count, text) __asm__ volatile(".rept " #count "\n" text "\n.endr" : : : "t3", "f1", "f2")
static volatile uint32_t memory[4 << 20] LINE, word LINE;

INLINE void compute(unsigned turns) {
  while (turns--) REPEAT(60, "addi t3, t3, 1");
}
INLINE void meet(void) {
  uint64_t is_last = 0;
  __asm__ volatile("csrrw %0, 0x820, %1" : "=r"(is_last) : "r"(63ul << 5) : "memory");
  volatile uint64_t* const credits = (uint64_t*)0x13ff400c0;
  if (is_last) credits[0] = credits[2] = 0xffffffff;
  await();
}
INLINE void read_lines(uint64_t first, uint64_t stride, unsigned count) {
  for (; count--; first += stride) use(*(volatile uint32_t*)first);
}
INLINE void load_tiles(uint64_t first, uint64_t stride, unsigned count, unsigned tiles) {
  for (unsigned i = 0; i < count && hart() % 2 == 0; ++i) {
    COMMAND(0x83f, first + i % tiles * 16 * stride + 15, stride);
    WAIT(0);
  }
}

INLINE void issue(void) { compute(200); }
INLINE void issue_of_floats(void) {
  for (unsigned i = 0; i < 100; ++i) REPEAT(60, "fmadd.ps f1, f1, f1, f1");
}
INLINE void fetch(void) {
  for (unsigned i = 0; i < 2; ++i) REPEAT(12000, ".option norvc\naddi t3, t3, 1");
}
INLINE void latency(void) {
  if (hart() == 0) read_lines((uint64_t)memory, 64 * 17, 300);
}
INLINE void latency_on_many(void) {
  if (hart() % 16 == 0) read_lines((uint64_t)memory + hart() * 0x8040, 64 * 5, 100);
}
INLINE void latency_behind_a_barrier(void) {
  if (hart() % 2 == 0) read_lines((uint64_t)memory + hart() * 0x8040, 64 * 5, 100);
  meet();
}
INLINE void latency_of_tiles(void) {
  if (hart() == 0) load_tiles((uint64_t)memory, 64, 40, 40);
}
INLINE void bank(void) { read_lines(SCRATCHPAD(OWN_SHIRE, hart() * 0x8000), 1024, 32 * 8); }
INLINE void bank_under_tiles(void) { load_tiles(SCRATCHPAD(OWN_SHIRE, hart() * 0x8000), 256, 50, 16); }
INLINE void mesh(void) { load_tiles(SCRATCHPAD(31 - hart() / 64, hart() % 64 * 0x8000), 64, 20, 16); }
INLINE void dram(void) { read_lines((uint64_t)memory + hart() * 127 * 64, 64, 64); }
INLINE void dram_at_one_channel(void) { read_lines((uint64_t)memory + hart() * 0x10000, 1024, 64); }
INLINE void atomic(void) {
  for (unsigned i = 0; i < 40; ++i) use(global_add(&word, 1));
}
INLINE void barrier(void) {
  for (unsigned i = 0; i < 100; ++i) meet();
}
INLINE void tensor(void) {
  load_tiles(SCRATCHPAD(OWN_SHIRE, 0), 64, 1, 1);
  for (unsigned i = 0; i < 30 && hart() % 2 == 0; ++i) {
    CSR_WRITE(0x801, 3ul << 55 | 15ul << 51 | 15ul << 47);
    WAIT(7);
  }
}
INLINE void imbalance(void) { compute(hart() == 5 ? 300 : 10); }
INLINE void imbalance_in_turns(void) {
  for (unsigned round = 0; round < 20; ++round) {
    compute(hart() == 3 * round ? 30 : 1);
    meet();
  }
}
INLINE void imbalance_behind_a_poll(void) {
  if (hart() % 16 != 0) return;
  compute(hart() == 64 ? 300 : 10);
  global_add(&word, 1);
  while (global_add(&word, 0) != 8) idle(20);
}

int entry_point(void) {
  PROBE();
  return 0;
}
