// Registers both error callbacks, asks for an empty L3, and passes 12 KiB of arguments. None of this is an
// error on a card.
#include "../card.hpp"

int main(int, char** words) {
  Card card(words[1]);
  int complaints = 0;
  card.runtime->setOnStreamErrorsCallback([&](auto, const auto&) { ++complaints; });
  card.runtime->setOnKernelAbortedErrorCallback(
      [&](auto, auto, auto, auto release) { ++complaints, release(); });
  rt::KernelLaunchOptions options;
  options.setShireMask(1);
  options.setFlushL3(true);
  card.launch(std::array<char, 12288>{}, options);
  card.runtime->waitForStream(card.stream);
  std::printf("%d complaints\n", complaints);
}
