// What the command line can say about profiles. docs/profiling.md explains every option.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace etsim::sim {

struct ProfileOptions {
  bool enabled = false;
  std::vector<unsigned> harts;
  std::optional<std::string> callgrind;
  std::optional<std::string> log;
  std::optional<std::string> timeline;
  std::optional<std::string> vcd;
  std::string input;  // the kernel or trace, which none of those may replace
};

}  // namespace etsim::sim
