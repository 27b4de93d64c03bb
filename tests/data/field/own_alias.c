// A global atomic names the hart's own scratchpad by the alias 0x7f. On a card that is a bus error. FIXED: by
// the shire's number.
#include "et.h"
#ifdef FIXED
#define SHIRE 0
#else
#define SHIRE OWN_SHIRE
#endif

int entry_point(void) {
  if (hart() == 0) global_swap((void*)SCRATCHPAD(SHIRE, 0x40000), 1);
  return 0;
}
