// Two queued launches of a tiny kernel on 32 shires start 103.7 us apart: 62,220 cycles, and the kernel's own
// few hundred.
#include "../card.hpp"

int main(int, char** words) {
  Card card(words[1]);
  std::byte* const stamps = card.runtime->mallocDevice(card.device, 256);
  for (int i = 0; i < 4; ++i) card.launch(stamps + 64 * i, {});
  const uint64_t gap = card.read<uint64_t>(stamps + 192) - card.read<uint64_t>(stamps + 128);
  std::printf("gap of %lu cycles: %s\n", gap, gap > 60000 && gap < 66000 ? "as reported" : "wrong");
}
