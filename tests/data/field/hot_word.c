// 28 minions of shire 7 keep one word of shire 0's scratchpad busy, while shire 0 reads that scratchpad. On a
// card its loads stop. FIXED: 8 minions, which leave the bank time.
#include "et.h"
#ifdef FIXED
enum { BUSY_MINIONS = 8 };
#else
enum { BUSY_MINIONS = 28 };
#endif
static volatile uint32_t* const word = (uint32_t*)SCRATCHPAD(0, 0x40000);

int entry_point(void) {
  if (hart() % 2 != 0) return 0;
  if (hart() < 64) {
    volatile uint32_t* const mine = (uint32_t*)SCRATCHPAD(0, 0x80000 + hart() * 0x1000);
    for (unsigned line = 0; line < 64; ++line) mine[16 * line] = line;
    for (const uint64_t end = now() + 80000; now() < end;)
      for (unsigned line = 0; line < 64; ++line) use(mine[16 * line]);
  } else if (hart() % 64 / 2 < BUSY_MINIONS) {
    for (const uint64_t end = now() + 100000; now() < end;) use(global_swap(word, 1));
  }
  return 0;
}
