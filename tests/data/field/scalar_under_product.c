// A float is live in a register while a 16 x 16 tensor product overwrites all 32. FIXED: it is loaded
// afterwards.
#include "et.h"
static float tile[256] LINE;
static volatile float gain = 3;

int entry_point(void) {
  if (hart() != 0) return 0;
  float kept = gain;
  __asm__ volatile("" : "+f"(kept));
  COMMAND(0x83f, (uint64_t)tile | 15, 64);
  WAIT(0);
  __asm__ volatile("csrw 0x801, %0" : : "r"(3ul << 55 | 15ul << 51 | 15ul << 47 | 1));  // line 13
  WAIT(7);
#ifdef FIXED
  kept = gain;
#endif
  __asm__ volatile("" : "+f"(kept));
  return kept == 3 ? 0 : -1;
}
