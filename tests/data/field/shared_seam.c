// Eight minions fill rows of 16.5 lines, so neighbours share a line and nothing orders them. In this run one
// of each pair happens to be done with the line before the other starts it; any skew on a card loses a store.
// FIXED: rows of 17 lines.
#include "et.h"
#ifdef FIXED
enum { ROW = 1088 };
#else
enum { ROW = 1056 };
#endif
static volatile uint8_t picture[8][ROW] LINE;

int entry_point(void) {
  if (hart() % 2 != 0 || hart() >= 16) return 0;
  const unsigned row = hart() / 2;
  for (unsigned x = 0; x < ROW; ++x) picture[row][x] = row + 1;
  return 0;
}
