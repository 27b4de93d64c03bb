#include "runtime/launch/selection.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <map>
#include <stdexcept>

namespace etsim::runtime {

bool matches(const LaunchName& launch, size_t index, const std::string& pattern) {
  const auto fits = [&](const std::string& text) {
    return text == pattern || fnmatch(pattern.c_str(), text.c_str(), FNM_EXTMATCH) == 0;
  };
  return fits(launch.name) || fits(launch.kernel) ||
         (pattern.find('#') != std::string::npos && fits(fmt::format("{}#{}", launch.kernel, index)));
}

std::vector<bool> select_launches(std::span<const LaunchName> launches, const std::string& pattern) {
  std::vector<bool> chosen;
  std::map<std::string, std::string> first_names;
  for (size_t i = 0; i < launches.size(); ++i) {
    const auto& [name, kernel] = launches[i];
    first_names.emplace(kernel, name);
    if (!matches(launches[i], i, pattern)) continue;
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
