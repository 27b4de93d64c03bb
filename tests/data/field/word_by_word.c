// Every result word leaves by a global swap, and 16 harts share each line. The profile should say that this
// is where the time goes.
#include "et.h"
static volatile uint32_t result[768 * 64] LINE;

int entry_point(void) {
  for (unsigned i = hart(); i < 768 * 64; i += 2048) global_swap(&result[i], i);
  return 0;
}
