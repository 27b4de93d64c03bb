// Eight harts evict and read a flag that nobody sets. That is a spin; their cache operations finish and have
// no partner.
#include "et.h"
static volatile uint32_t flag LINE;

int entry_point(void) {
  if (hart() % 8 != 0) return 0;
  do evict(3 /* to DRAM */, &flag, 1);
  while (flag == 0);
  return 0;
}
