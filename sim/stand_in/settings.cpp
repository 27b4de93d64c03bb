#include "sim/stand_in/settings.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string.hpp>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>

namespace etsim::sim::stand_in {
namespace {

constexpr uint64_t kMostThreads = 1024;

std::optional<std::string> variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

std::optional<std::string> word(const char* name) {
  const std::optional<std::string> value = variable(name);
  return value ? std::optional(boost::to_lower_copy(boost::trim_copy(*value))) : std::nullopt;
}

[[noreturn]] void refuse(const char* name, std::string_view choices) {
  throw std::invalid_argument(
      fmt::format("{} takes {}, not '{}'", name, choices, variable(name).value_or("")));
}

bool is_on(const char* name) {
  const std::string value = word(name).value_or("0");
  if (value == "1" || value == "on" || value == "true" || value == "yes") return true;
  if (value == "0" || value == "off" || value == "false" || value == "no") return false;
  refuse(name, "1 or 0");
}

std::optional<uint64_t> number(const char* name, uint64_t least, uint64_t most) {
  const std::optional<std::string> text = word(name);
  if (!text) return std::nullopt;
  const std::optional<uint64_t> value = parse_unsigned(*text);
  if (!value || *value < least || *value > most)
    refuse(name, fmt::format("a number from {} to {}", least, most));
  return value;
}

std::vector<std::string> list(const char* name) {
  std::vector<std::string> items;
  boost::split(items, variable(name).value_or(""), boost::is_any_of(","));
  for (std::string& item : items) boost::trim(item);
  std::erase(items, "");
  return items;
}

}  // namespace

Settings read_settings() {
  Settings options;
  const std::string mode = word("ETSIM_MODE").value_or("timed");
  if (mode != "timed" && mode != "untimed") refuse("ETSIM_MODE", "timed or untimed");
  options.untimed = mode == "untimed";
  options.check = is_on("ETSIM_CHECK");
  options.profile.enabled = is_on("ETSIM_PROFILE");
  if (options.untimed && (options.check || options.profile.enabled)) {
    throw std::invalid_argument("ETSIM_CHECK and ETSIM_PROFILE need ETSIM_MODE=timed");
  }
  options.config = {variable("ETSIM_CONFIG"), list("ETSIM_SET")};
  options.threads = number("ETSIM_THREADS", 1, kMostThreads).value_or(options.threads);
  options.max_cycles = number("ETSIM_MAX_CYCLES", 1, soc::kLargestMaxCycles);
  options.exit_code = number("ETSIM_EXIT_CODE", 0, UINT8_MAX).value_or(options.exit_code);
  options.results_folder = variable("ETSIM_RESULTS_FOLDER");
  // The program may change its folder before it ends.
  options.json = std::filesystem::absolute(variable("ETSIM_RESULT").value_or("etsim-result.json"));
  return options;
}

}  // namespace etsim::sim::stand_in
