#include "sim/text/progress.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstdio>
#include <string>

#include "sim/text/terminal.hpp"

namespace etsim::sim {
namespace {

constexpr double kSecondsBeforeEstimate = 1;
constexpr std::string_view kEraseLine = "\r\x1b[K";

std::string duration_text(double seconds) {
  const long whole = std::lround(std::ceil(seconds));
  return whole < 60 ? fmt::format("{} s", whole) : fmt::format("{} min {:02} s", whole / 60, whole % 60);
}

}  // namespace

ProgressLine::ProgressLine() : on_terminal_(is_terminal(stderr)) {}

ProgressLine::~ProgressLine() {
  if (on_terminal_) std::fwrite(kEraseLine.data(), 1, kEraseLine.size(), stderr);
}

void ProgressLine::show(std::string_view activity, std::optional<double> fraction) {
  if (!on_terminal_) return;
  const double seconds = stopwatch_.seconds();
  std::string line(activity);
  if (fraction && *fraction > 0 && seconds >= kSecondsBeforeEstimate) {
    line = fmt::format("{:3.0f}%, about {} left: {}", 100 * *fraction,
                       duration_text(seconds * (1 - *fraction) / *fraction), activity);
  }
  fmt::print(stderr, "{}{:.79}", kEraseLine, line);  // a line that wraps cannot be redrawn
}

}  // namespace etsim::sim
