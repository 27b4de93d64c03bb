// Progress on standard error: one line redrawn in place on a terminal, and elsewhere a line now and then.
#pragma once

#include <chrono>
#include <optional>
#include <string_view>

namespace etsim::sim {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

class ProgressLine {
 public:
  ProgressLine();
  ~ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  // `fraction` is the share of the time that has passed, if that can be told.
  void show(std::string_view activity, std::optional<double> fraction = std::nullopt);

 private:
  Stopwatch stopwatch_;
  bool on_terminal_;
  double last_line_seconds_ = 0;
};

}  // namespace etsim::sim
