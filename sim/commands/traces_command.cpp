#include <fmt/core.h>

#include <algorithm>

#include "sim/commands/commands.hpp"
#include "sim/options/data_folder.hpp"
#include "sim/text/text_table.hpp"
#include "workloads/input/json_input.hpp"

namespace etsim::sim {

ExitStatus traces_command(const Options& /*options*/) {
  TextTable table({{"name", Align::left}, {"what it is", Align::left}});
  for (const auto& [name, path] : shipped_traces()) {
    const auto document = workloads::JsonDocument::read(path);
    const auto description = document.root().find("description");
    const std::string text = description ? description->text() : "";
    const std::string first_clause = text.substr(0, std::min(text.find(". "), text.find(": ")));
    table.add({name, first_clause.ends_with('.') ? text.substr(0, first_clause.size() - 1) : first_clause});
  }
  fmt::print("{}\nThe files are in {}\n", table.text(), (data_folder() / "traces").string());
  return kFine;
}

}  // namespace etsim::sim
