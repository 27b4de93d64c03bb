// Between an option's member and its text.
#include <fmt/format.h>

#include <boost/algorithm/string.hpp>
#include <charconv>
#include <cmath>
#include <stdexcept>

#include "sim/options/option_table.hpp"

namespace etsim::sim {
namespace {

void parse(std::string& value, const Option& option, const std::string& text) {
  value = option.choices.empty() ? text : boost::to_lower_copy(text);
  if (option.choices.empty() || std::ranges::count(option.choices, value) != 0) return;
  throw std::invalid_argument(fmt::format("{}", fmt::join(option.choices, " or ")));
}

void parse(bool& value, const Option& option, const std::string& text) {
  std::string word;
  parse(word, option, boost::to_lower_copy(text));
  value = option.choices.empty() ? word == "1" || word == "on" || word == "true" || word == "yes"
                                 : word == option.choices.back();
  if (value || !option.choices.empty() || word == "0" || word == "off" || word == "false" || word == "no")
    return;
  throw std::invalid_argument("1 or 0, or on or off");
}

template <std::unsigned_integral Number>
void parse(Number& value, const Option& option, const std::string& text) {
  const auto [least, most] = option.range;
  const std::optional<uint64_t> number = parse_unsigned(text);
  if (!number || *number < least || *number > most)
    throw std::invalid_argument(fmt::format("a number from {0} to {1} ({1:#x})", least, most));
  value = *number;
}

void parse(double& value, const Option& /*option*/, const std::string& text) {
  const char* const end = text.data() + text.size() - (text.ends_with('%') ? 1 : 0);
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc{} || stop != end || !std::isfinite(value) || value < 0)
    throw std::invalid_argument("a percentage of 0 or more");
}

template <class Value>
void parse(std::optional<Value>& value, const Option& option, const std::string& text) {
  parse(value.emplace(), option, text);
}

template <class Value>
void parse(std::vector<Value>& values, const Option& option, const std::string& text) {
  parse(values.emplace_back(), option, text);
}

}  // namespace

bool Option::is_list() const {
  return std::holds_alternative<Options::List Options::*>(member) ||
         std::holds_alternative<std::vector<uint32_t> Options::*>(member);
}

void Option::set(Options& options, const std::string& text) const {
  std::visit([&](auto pointer) { parse(options.*pointer, *this, text); }, member);
}

std::vector<std::string> Option::get(const Options& options) const {
  std::vector<std::string> texts;
  const auto add = [&]<class Value>(Value Options::*pointer) {
    const Value& held = options.*pointer;
    if constexpr (std::same_as<Value, bool>) {
      if (held) texts.emplace_back(choices.empty() ? "1" : choices.back());
    } else if constexpr (requires { held.has_value(); }) {
      // Several flags may give one member its value.
      if (held && (!value.empty() || fmt::to_string(*held) == choices.back()))
        texts.push_back(fmt::to_string(*held));
    } else if constexpr (requires(Value list) { list.emplace_back(); }) {
      for (const auto& element : held) texts.push_back(fmt::to_string(element));
    } else {
      texts.push_back(fmt::to_string(held));
    }
  };
  std::visit(add, member);
  return texts;
}

Options options_from_environment() {
  Options options;
  for (const Option& option : option_table()) {
    const char* const text = option.variable != nullptr ? std::getenv(option.variable) : nullptr;
    if (text == nullptr) continue;
    std::vector<std::string> values{text};
    if (option.is_list()) boost::split(values, std::string(text), boost::is_any_of(","));
    try {
      for (const std::string& value : values) {
        if (boost::trim_copy(value).empty()) continue;
        // The program may change its folder before it ends.
        option.set(options, option.value == "FILE" ? std::filesystem::absolute(value).string()
                                                   : boost::trim_copy(value));
      }
    } catch (const std::invalid_argument& expected) {
      throw std::invalid_argument(
          fmt::format("{} takes {}, not '{}'", option.variable, expected.what(), text));
    }
    if (options.untimed() && option.excludes == "--untimed" && !option.get(options).empty()) {
      throw std::invalid_argument(fmt::format("{} needs ETSIM_MODE=timed or sampled", option.variable));
    }
  }
  return options;
}

runtime::Environment environment_of(const Options& options) {
  runtime::Environment environment;
  for (const Option& option : option_table()) {
    if (option.variable == nullptr) continue;
    const std::vector<std::string> texts = option.get(options);
    environment[option.variable] = texts.empty() ? std::nullopt : std::optional(boost::join(texts, ","));
  }
  return environment;
}

}  // namespace etsim::sim
