// The poll is right, but nobody sets the flag. The advice must not be to poll with an atomic.
#include "et.h"
static volatile uint32_t flag LINE;

int entry_point(void) {
  if (hart() == 0)
    while (global_add(&flag, 0) == 0) {
    }
  return 0;
}
