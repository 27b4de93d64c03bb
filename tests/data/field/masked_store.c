// A global vector store ignores the lane mask on A0, so a tail of three floats writes eight. FIXED: all lanes
// are on.
#include "et.h"
#ifdef FIXED
#define LANES "255"
#else
#define LANES "7"
#endif
static volatile uint32_t row[16] LINE;

int entry_point(void) {
  if (hart() != 0) return 0;
  __asm__ volatile("fbcx.ps f1, %0\nmov.m.x m0, zero, " LANES : : "r"(1) : "f1");
  __asm__ volatile("fswg.ps f1, (%0)" : : "r"(row) : "memory");  // line 14
  return 0;
}
