// The calls and commands between `start` and `stop`, in the vendor's format and in simulated time.
#pragma once

#include <ostream>

namespace rt {

class IProfiler {
 public:
  enum class OutputType { Json, Binary };  // Binary is outside the subset

  virtual ~IProfiler() = default;
  virtual void start(std::ostream& output, OutputType type) = 0;
  virtual void stop() = 0;  // writes them
};

}  // namespace rt
