// Correct. System calls 9 and 10 sample a cache bank's and a memory shire's counters; 7 gives a bank a
// command.
#include "et.h"
enum { BANK_OPERATION = 7, CACHE_COUNTER = 9, MEMORY_COUNTER = 10, CYCLES = 0, READS = 1, DRAIN = 10 };

int entry_point(void) {
  if (hart() != 0) return 0;
  const int64_t before = firmware(CACHE_COUNTER, 0, 0, CYCLES);
  idle(200);
  if (firmware(CACHE_COUNTER, 0, 0, CYCLES) <= before) return -1;
  if (firmware(MEMORY_COUNTER, 0, READS, 0) < 0) return -2;
  return firmware(BANK_OPERATION, 0, 0, DRAIN);
}
