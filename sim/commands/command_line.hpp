// Options and checks that several commands share.
#pragma once

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <limits>

#include "sim/options/options.hpp"

namespace etsim::sim {

inline constexpr uint64_t kMostThreads = 1024;
inline constexpr uint64_t kLargest32 = std::numeric_limits<uint32_t>::max();

// CLI11 alone would read 010 as octal, and -1 as a huge number.
inline CLI::Validator between(uint64_t minimum, uint64_t maximum) {
  const auto to_decimal = [minimum, maximum](std::string& text) -> std::string {
    const std::optional<uint64_t> number = parse_unsigned(text);
    if (!number || *number < minimum || *number > maximum) {
      return fmt::format("expected a number from {0} to {1} ({1:#x}), not '{2}'", minimum, maximum, text);
    }
    text = std::to_string(*number);
    return {};
  };
  return {to_decimal, ""};
}

inline CLI::Validator from_one_to(uint64_t maximum) { return between(1, maximum); }

inline void add_config_options(CLI::App& command, CommonOptions& options) {
  command
      .add_option("--config", options.config.file, "Configuration, or a result whose configuration to use")
      ->type_name("FILE");
  command.add_option("--set", options.config.settings, "Change one configuration value; may be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  command.add_option("--json", options.json, "Also write the result to this file")->type_name("FILE");
}

inline void add_threads_option(CLI::App& command, unsigned& threads) {
  command.add_option("--threads", threads, "Host cores to use (default: all); no result depends on it")
      ->type_name("N")
      ->transform(from_one_to(kMostThreads));
}

inline void add_common_options(CLI::App& command, CommonOptions& options) {
  add_threads_option(command, options.threads);
  add_config_options(command, options);
}

inline void add_list(CLI::App& command, const std::string& name, std::vector<std::string>& list,
                     const std::string& meaning) {
  command.add_option(name, list, meaning)->type_name("NAME")->delimiter(',')->allow_extra_args(false);
}

}  // namespace etsim::sim
