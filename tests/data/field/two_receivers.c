// Minions 3 and 5 both tell minion 0 that they are ready before it sends. It has one flag for both, so its
// second send never starts. FIXED: the second receiver waits for a credit that follows the first message.
#include "et.h"
#define SEND_TO(minion) message(1ul << 16 | (minion) << 3)
#define RECEIVE_FROM(minion) message(8ul << 24 | 1ul << 16 | (minion) << 3 | 1)
INLINE void message(uint64_t command) {
  CSR_WRITE(0x800, command);
  WAIT(9);
}

int entry_point(void) {
  if (hart() == 0) {
    idle(2000);
    SEND_TO(3);
#ifdef FIXED
    signal(10);
#endif
    SEND_TO(5);
  }
#ifdef FIXED
  if (hart() == 10) await();
#endif
  if (hart() == 6 || hart() == 10) RECEIVE_FROM(0);
  return 0;
}
