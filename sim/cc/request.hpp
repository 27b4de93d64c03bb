// What a GCC command line asks for, as far as `etsim cc` has to know.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace etsim::sim {

struct CompilerRequest {
  explicit CompilerRequest(const std::vector<std::string>& arguments);

  std::vector<std::string> options;  // and sources; without the output
  std::vector<std::string> machine_options;
  std::optional<std::string> output;
  bool links = true;
  bool has_linker_script = false;
  bool names_entry = false;
  bool wants_start_code = true;
};

}  // namespace etsim::sim
