// The weights start 60 bytes into a line. Like the vendor's wrapper, this one clears the low bits before the
// command sees them, so the load starts in the object before. FIXED: the weights are aligned.
#include "et.h"
__asm__(
    ".data\n.balign 64\n.type header, @object\nheader: .fill 15, 4, 9\n.size header, 60\n"
#ifdef FIXED
    ".balign 64\n"
#endif
    ".type weights, @object\nweights: .fill 256, 4, 1\n.size weights, 1024\n.text");
extern const uint32_t weights[256];

INLINE void load_tile(const void* first, uint64_t lines) {
  COMMAND(0x83f, ((uint64_t)first & 0xffffffffffc0) | (lines - 1), 64);
  WAIT(0);
}

int entry_point(void) {
  if (hart() == 0) load_tile(weights, 16);
  return 0;
}
