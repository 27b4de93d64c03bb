#include "sim/options/configuration.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <set>
#include <stdexcept>

#include "sim/options/formats.hpp"
#include "sim/text/text_table.hpp"
#include "soc/cards.hpp"
#include "soc/timing/perturbation.hpp"
#include "workloads/input/json_input.hpp"
#include "workloads/input/spelling.hpp"

namespace etsim::sim {
namespace {

using workloads::JsonField;

const soc::ConfigKey& find_key(std::string_view name) {
  std::vector<std::string_view> names;
  for (const soc::ConfigKey& key : soc::config_keys()) {
    if (key.name == name) return key;
    names.push_back(key.name);
  }
  throw std::invalid_argument(
      fmt::format("unknown configuration key '{}'; the nearest is '{}', and `etsim config` lists them all",
                  name, workloads::nearest(name, names)));
}

std::string range_text(const soc::ConfigKey& key) {
  return key.choices.empty() ? fmt::format("{} to {}", key.minimum, key.maximum)
                             : fmt::format("{}", fmt::join(key.choices, " or "));
}

std::string value_text(const soc::ConfigKey& key, soc::Config& config) {
  const uint32_t value = key.value(config);
  return key.choices.empty() ? std::to_string(value) : std::string(key.choices[value]);
}

std::optional<uint32_t> parse_value(const soc::ConfigKey& key, std::string_view text) {
  if (!key.choices.empty()) {
    const auto choice = std::ranges::find(key.choices, workloads::lower_case(text));
    if (choice == key.choices.end()) return std::nullopt;
    return choice - key.choices.begin();
  }
  const std::optional<uint64_t> number = parse_unsigned(text);
  if (!number || *number < key.minimum || *number > key.maximum) return std::nullopt;
  return *number;
}

std::string card_names() {
  std::vector<std::string_view> names(soc::kKnownCards.size());
  std::ranges::transform(soc::kKnownCards, names.begin(), &soc::KnownCard::name);
  return fmt::format("{}", fmt::join(names, " or "));
}

void set(soc::Config& config, std::string_view name, std::string_view text) {
  if (workloads::lower_case(name) == "card") {
    const soc::KnownCard* const card = soc::card_named(workloads::lower_case(text));
    if (card == nullptr)
      throw std::invalid_argument(fmt::format("card takes {}, not '{}'", card_names(), text));
    config.dram.line_interval_ps = card->line_interval_ps;
    return;
  }
  if (workloads::lower_case(name) == "perturb") {
    const std::optional<uint64_t> seed = parse_unsigned(text);
    if (!seed || *seed > UINT32_MAX) {
      throw std::invalid_argument(
          fmt::format("perturb takes a seed from 0 to {}, not '{}'", UINT32_MAX, text));
    }
    config = soc::perturbed(config, *seed);
    return;
  }
  const soc::ConfigKey& key = find_key(workloads::lower_case(name));
  const std::optional<uint32_t> value = parse_value(key, text);
  if (!value)
    throw std::invalid_argument(fmt::format("{} takes {}, not '{}'", key.name, range_text(key), text));
  key.value(config) = *value;
}

// A section may be spelled out in each key, or be an object around its keys.
void set_field(soc::Config& config, const std::string& name, const JsonField& field,
               std::set<std::string>& given) {
  constexpr size_t kLongestName = 200;
  if (name.size() > kLongestName) field.refuse("unknown configuration key; `etsim config` lists them all");
  if (field.is_object()) {
    for (const auto& [key, member] : field.members())
      set_field(config, fmt::format("{}.{}", name, key), member, given);
    return;
  }
  if (!given.insert(name).second) field.refuse(fmt::format("\"{}\" is given twice", name));
  const std::string text = field.is_string()
                               ? field.text()
                               : std::to_string(field.integer(0, std::numeric_limits<uint32_t>::max()));
  try {
    set(config, name, text);
  } catch (const std::invalid_argument& error) {
    field.refuse(error.what());
  }
}

void apply_file(soc::Config& config, const std::filesystem::path& path) {
  const auto document = workloads::JsonDocument::read(path);
  const JsonField root = document.root();
  const std::optional<JsonField> format = root.find("format");
  // Whatever etsim writes keeps its configuration in the same place, so a result can be run again.
  if (format) {
    format->keyword({kConfigFormat, kRunFormat, kExecFormat, kCalibrationFormat});
    workloads::check_version(root.at("version"), kResultVersion);
  }
  std::set<std::string> given;
  for (const auto& [key, field] : (format ? root.at("config") : root).members())
    set_field(config, key, field, given);
}

std::string_view provenance_name(soc::Provenance provenance) {
  switch (provenance) {
    case soc::Provenance::documented: return "documented";
    case soc::Provenance::rtl: return "rtl";
    case soc::Provenance::measured: return "measured";
    case soc::Provenance::inferred: return "inferred";
    case soc::Provenance::fitted: return "fitted";
  }
  throw std::logic_error("a configuration key has no provenance");
}

}  // namespace

soc::Config configure(const Options& options) {
  soc::Config config;
  if (options.config) apply_file(config, *options.config);
  for (const std::string_view setting : options.settings) {
    const size_t equals = setting.find('=');
    if (equals == std::string_view::npos) {
      throw std::invalid_argument(fmt::format("--set takes KEY=VALUE, not '{}'", setting));
    }
    set(config, setting.substr(0, equals), setting.substr(equals + 1));
  }
  try {
    soc::validate(config);
  } catch (const std::invalid_argument& error) {
    if (!options.config) throw;
    throw std::invalid_argument(fmt::format("{}{}: {}", *options.config,
                                            options.settings.empty() ? "" : " with --set", error.what()));
  }
  return config;
}

boost::json::object to_json(soc::Config config) {
  boost::json::object values;
  for (const soc::ConfigKey& key : soc::config_keys()) {
    if (key.choices.empty()) {
      values[key.name] = key.value(config);
    } else {
      values[key.name] = value_text(key, config);
    }
  }
  return values;
}

std::string describe_changes(soc::Config config) {
  soc::Config defaults;
  const soc::KnownCard* const card = soc::card_of(config);
  if (card != nullptr) defaults.dram.line_interval_ps = card->line_interval_ps;
  std::vector<std::string> changes;
  for (const soc::ConfigKey& key : soc::config_keys()) {
    if (key.value(config) == key.value(defaults)) continue;
    changes.push_back(fmt::format("{}={}", key.name, value_text(key, config)));
  }
  return (card != nullptr
              ? fmt::format("Card:          {}, with DRAM at {} GB/s\n", card->name, card->dram_gb_per_s)
              : "Card:          custom\n") +
         (changes.empty() ? "" : fmt::format("Configured:    {}\n", fmt::join(changes, ", ")));
}

std::string describe(soc::Config config) {
  TextTable table({{"key", Align::left},
                   {"value"},
                   {"range", Align::left},
                   {"source", Align::left},
                   {"meaning", Align::left}});
  for (const soc::ConfigKey& key : soc::config_keys()) {
    table.add({std::string(key.name), value_text(key, config),
               range_text(key) + (key.power_of_two ? ", a power of two" : ""),
               std::string(provenance_name(key.provenance)), std::string(key.meaning)});
  }
  return table.text() +
         fmt::format("\n--set card=NAME chooses the DRAM rate of a measured card: {}.\n", card_names());
}

}  // namespace etsim::sim
