// The names of g3log that the vendor's clients use. Messages go to the standard error as they are made.
#pragma once

#include <map>
#include <string>
#include <utility>

struct LEVELS {
  LEVELS(int number, std::string name) : value(number), text(std::move(name)) {}

  int value;
  std::string text;
};

namespace g3 {

inline constexpr int kDebugValue = 100, kInfoValue = 300, kWarningValue = 500, kFatalValue = 1000;
inline std::map<int, bool> etsim_is_level_on;

inline bool logLevel(const LEVELS& level) {
  const auto found = etsim_is_level_on.find(level.value);
  return found == etsim_is_level_on.end() || found->second;
}

namespace log_levels {
inline void set(const LEVELS& level, bool is_on) { etsim_is_level_on[level.value] = is_on; }
inline void enable(const LEVELS& level) { set(level, true); }
inline void disable(const LEVELS& level) { set(level, false); }
}  // namespace log_levels

namespace only_change_at_initialization {
inline void addLogLevel(const LEVELS& level, bool is_on = true) { log_levels::set(level, is_on); }
}  // namespace only_change_at_initialization

}  // namespace g3

#ifndef DEBUG
inline const LEVELS DEBUG{g3::kDebugValue, "DEBUG"};
#endif
inline const LEVELS INFO{g3::kInfoValue, "INFO"};
inline const LEVELS WARNING{g3::kWarningValue, "WARNING"};
inline const LEVELS FATAL{g3::kFatalValue, "FATAL"};
