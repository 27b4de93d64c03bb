// The harts of one minion wait for each other in two different loops. Both places must be named.
#include "et.h"
static volatile uint32_t filled LINE, emptied LINE;

int entry_point(void) {
  if (hart() == 1) {
    filled = 1;
    while (!emptied) continue;  // line 8
  } else if (hart() == 0) {
    while (!filled) continue;  // line 10
    emptied = 1;
  }
  return 0;
}
