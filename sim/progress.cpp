#include "sim/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <string>

namespace etsim::sim {
namespace {

constexpr double kSecondsBetweenLogLines = 10;
constexpr double kSecondsBeforeEstimate = 1;
constexpr std::string_view kEraseLine = "\r\x1b[K";

std::string duration_text(double seconds) {
  const long whole = std::lround(std::ceil(seconds));
  return whole < 60 ? fmt::format("{} s", whole) : fmt::format("{} min {:02} s", whole / 60, whole % 60);
}

}  // namespace

ProgressLine::ProgressLine() : on_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressLine::~ProgressLine() {
  if (on_terminal_) std::fwrite(kEraseLine.data(), 1, kEraseLine.size(), stderr);
}

void ProgressLine::show(std::string_view activity, std::optional<double> fraction) {
  const double seconds = stopwatch_.seconds();
  std::string line(activity);
  if (fraction && *fraction > 0 && seconds >= kSecondsBeforeEstimate) {
    line = fmt::format("{:3.0f}%, about {} left: {}", 100 * *fraction,
                       duration_text(seconds * (1 - *fraction) / *fraction), activity);
  }
  if (on_terminal_) {
    fmt::print(stderr, "{}{:.79}", kEraseLine, line);  // a line that wraps cannot be redrawn
  } else if (seconds - last_line_seconds_ >= kSecondsBetweenLogLines) {
    fmt::print(stderr, "{}\n", line);
    last_line_seconds_ = seconds;
  }
}

}  // namespace etsim::sim
