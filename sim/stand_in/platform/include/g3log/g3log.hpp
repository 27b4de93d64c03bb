// LOG, LOG_IF and CHECK, as in g3log.
#pragma once

#include <cstdlib>
#include <g3log/loglevels.hpp>
#include <iostream>
#include <sstream>

namespace g3 {

class Message {
 public:
  explicit Message(const LEVELS& level) : is_fatal_(level.value >= kFatalValue) { text << level.text << ' '; }
  Message(const Message&) = delete;
  Message& operator=(const Message&) = delete;
  ~Message() {
    std::cerr << text.str() + '\n';
    if (is_fatal_) std::abort();
  }

  std::ostringstream text;

 private:
  bool is_fatal_;
};

}  // namespace g3

#define LOG_IF(level, condition)              \
  if (!(condition) || !g3::logLevel(level)) { \
  } else                                      \
    g3::Message(level).text << __FILE__ << ':' << __LINE__ << ": "
#define LOG(level) LOG_IF(level, true)
#define CHECK(condition) LOG_IF(FATAL, !(condition)) << #condition " does not hold. "
