// Clients make a LoggerDefault before anything else. Here it only chooses the levels.
#pragma once

#include <cstdlib>
#include <g3log/g3log.hpp>

namespace logging {

inline const LEVELS VLOG_HIGH{g3::kDebugValue - 100, "VERBOSE_HIGH"};
inline const LEVELS VLOG_MID{g3::kDebugValue - 99, "VERBOSE_MID"};
inline const LEVELS VLOG_LOW{g3::kDebugValue - 98, "VERBOSE_LOW"};

class Logger {
 public:
  void init() {}
};

class LoggerDefault : public Logger {
 public:
  explicit LoggerDefault(bool /*starts_now*/ = true) {
    const char* const wanted = std::getenv("ET_VLOG");
    int verbosity = 0;
    for (const LEVELS& level : {VLOG_LOW, VLOG_MID, VLOG_HIGH})
      g3::log_levels::set(level, wanted != nullptr && std::atoi(wanted) >= verbosity++);
  }
};

}  // namespace logging
