#include "runtime/launch/selection.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <map>
#include <stdexcept>

namespace etsim::runtime {

std::vector<bool> select_launches(std::span<const LaunchName> launches, const std::string& pattern) {
  const auto matches = [&](const std::string& text) {
    return text == pattern || fnmatch(pattern.c_str(), text.c_str(), FNM_EXTMATCH) == 0;
  };
  std::vector<bool> chosen;
  std::map<std::string, std::string> first_names;
  for (size_t i = 0; i < launches.size(); ++i) {
    const auto& [name, kernel] = launches[i];
    first_names.emplace(kernel, name);
    const bool by_index = pattern.find('#') != std::string::npos && matches(fmt::format("{}#{}", kernel, i));
    if (!matches(name) && !matches(kernel) && !by_index) continue;
    chosen.resize(i);
    chosen.push_back(true);
  }
  if (!chosen.empty()) return chosen;
  std::string message = fmt::format(
      "no launch matches --only '{}'. These are the kernels, each with its first launch:", pattern);
  for (const auto& [kernel, name] : first_names) message += fmt::format("\n  {}: {}", kernel, name);
  throw std::invalid_argument(message);
}

}  // namespace etsim::runtime
