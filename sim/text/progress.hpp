// Progress on standard error, if that is a terminal: one line, redrawn in place.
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
};

}  // namespace etsim::sim
