#include <hostUtils/logging/Logger.h>
#include <g3log/loglevels.hpp>

#include "../card.hpp"

int main(int, char** words) {
  g3::only_change_at_initialization::addLogLevel(LEVELS(g3::kDebugValue - 1, "CHATTY"), false);
  logging::LoggerDefault logger;
  Card card(words[1]);
  card.launch(0, {});
  card.runtime->waitForStream(card.stream);
  std::puts("ran");
}
