// Correct. Empties the shire's coalescing buffers through their user-mode register, and waits until each bank
// is idle.
#include "et.h"
#define BANK_COMMAND(shire, bank) (*(volatile uint64_t*)(0x100300100 + ((shire) << 22) + ((bank) << 13)))
enum { ALL_BANKS = 15, DRAIN = 0xa01, IDLE = 4 };

int entry_point(void) {
  if (hart() != 0) return 0;
  BANK_COMMAND(0, ALL_BANKS) = DRAIN;
  fence();
  for (unsigned bank = 0; bank < 4; ++bank)
    while ((BANK_COMMAND(0, bank) >> 24 & 0xff) != IDLE) {
    }
  return 0;
}
