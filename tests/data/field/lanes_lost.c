// A scalar load lands in a register that holds eight running sums, and zeroes seven of them. FIXED: it uses
// another register.
#include "et.h"
#ifdef FIXED
#define SCALAR "f21"
#else
#define SCALAR "f20"
#endif
static const float terms[8] LINE = {1, 2, 3, 4, 5, 6, 7, 8}, one = 1;
static volatile float sums[8] LINE;

int entry_point(void) {
  if (hart() != 0) return 0;
  __asm__ volatile("flw.ps f20, 0(%0)" : : "r"(terms) : "f20");
  __asm__ volatile("flw " SCALAR ", 0(%0)" : : "r"(&one) : SCALAR);  // line 15
  __asm__ volatile("fadd.ps f20, f20, f20\nfsw.ps f20, 0(%0)" : : "r"(sums) : "f20", "memory");
  return sums[7] == 16 ? 0 : -1;
}
