#include "workloads/input/json_input.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/json/basic_parser_impl.hpp>
#include <boost/json/serializer.hpp>
#include <boost/json/stream_parser.hpp>
#include <cctype>
#include <limits>
#include <set>
#include <stdexcept>

#include "runtime/os/files.hpp"
#include "workloads/input/spelling.hpp"

namespace etsim::workloads {
namespace json = boost::json;
namespace {

// Cuts between two characters of UTF-8.
std::string shortened(std::string_view text, size_t longest) {
  if (text.size() <= longest) return std::string(text);
  while (longest > 0 && (text[longest] & 0xc0) == 0x80) --longest;
  return fmt::format("{}...", text.substr(0, longest));
}

std::string excerpt(const json::value& value) {
  std::array<char, 64> start{};
  json::serializer serializer;
  serializer.reset(&value);
  return shortened(serializer.read(start.data(), start.size()), 40);
}

void refuse_other_kinds(std::string_view name, std::string_view text) {
  const auto refuse = [&](std::string_view cause) {
    throw std::invalid_argument(fmt::format("{}: {}", name, cause));
  };
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) refuse("the file is empty");
  if (text.starts_with("\177ELF")) refuse("not JSON but an ELF file; `etsim exec` runs a kernel");
  if (text.starts_with("GGUF")) refuse("not JSON but a model; `etsim capture` makes a trace of it");
}

// Boost.JSON's own tree keeps the last of two equal keys in silence. This stops its parser at the second.
struct KeyWatcher {
  using Error = json::error_code;
  using Text = json::string_view;

  static constexpr size_t max_object_size = SIZE_MAX;
  static constexpr size_t max_array_size = SIZE_MAX;
  static constexpr size_t max_key_size = SIZE_MAX;
  static constexpr size_t max_string_size = SIZE_MAX;

  bool on_object_begin(Error&) { return objects.emplace_back().empty(); }
  bool on_object_end(size_t, Error&) {
    objects.pop_back();
    return true;
  }
  bool on_key_part(Text part, size_t, Error&) {
    key.append(part);
    return true;
  }
  bool on_key(Text part, size_t, Error& error) {
    if (!objects.back().insert(key.append(part)).second) error = json::error::syntax;
    if (!error) key.clear();
    return !error;
  }
  static bool on_document_begin(Error&) { return true; }
  static bool on_document_end(Error&) { return true; }
  static bool on_array_begin(Error&) { return true; }
  static bool on_array_end(size_t, Error&) { return true; }
  static bool on_string_part(Text, size_t, Error&) { return true; }
  static bool on_string(Text, size_t, Error&) { return true; }
  static bool on_number_part(Text, Error&) { return true; }
  static bool on_int64(int64_t, Text, Error&) { return true; }
  static bool on_uint64(uint64_t, Text, Error&) { return true; }
  static bool on_double(double, Text, Error&) { return true; }
  static bool on_bool(bool, Error&) { return true; }
  static bool on_null(Error&) { return true; }
  static bool on_comment_part(Text, Error&) { return true; }
  static bool on_comment(Text, Error&) { return true; }

  std::vector<std::set<std::string>> objects;
  std::string key;
};

[[noreturn]] void refuse_after(std::string_view name, std::string_view accepted, std::string_view cause) {
  const size_t line_start = accepted.rfind('\n') + 1;  // npos wraps to 0
  throw std::invalid_argument(fmt::format("{}:{}:{}: {}", name, std::ranges::count(accepted, '\n') + 1,
                                          accepted.size() - line_start + 1, cause));
}

json::value parse_utf8(std::string_view name, std::string_view text) {
  refuse_other_kinds(name, text);
  json::parse_options options;
  options.allow_comments = true;
  options.allow_trailing_commas = true;
  json::stream_parser parser({}, options);
  json::error_code error;
  const size_t accepted = parser.write(text.data(), text.size(), error);
  if (!error) parser.finish(error);
  if (error) refuse_after(name, text.substr(0, accepted), "not JSON in UTF-8: " + error.message());

  json::basic_parser<KeyWatcher> watcher(options);
  const size_t distinct = watcher.write_some(false, text.data(), text.size(), error);
  if (error) {
    refuse_after(name, text.substr(0, distinct),
                 excerpt(json::string_view(watcher.handler().key)) + " is given twice");
  }
  return parser.release();
}

json::value parse(std::string_view name, std::string_view text) {
  try {
    return parse_utf8(name, without_byte_order_mark(text));
  } catch (const std::bad_alloc&) {
    throw std::invalid_argument(fmt::format("{}: too large for the host's memory", name));
  }
}

bool has_control_characters(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char letter) { return std::iscntrl(letter) != 0; });
}

}  // namespace

void JsonField::refuse(std::string_view cause) const {
  constexpr size_t kLongestCause = 1000;  // it may quote the file
  throw std::invalid_argument(
      fmt::format("{}: {}{}{}", file_, place_, place_.empty() ? "" : ": ", shortened(cause, kLongestCause)));
}

const json::object& JsonField::object() const {
  if (!is_object()) refuse(fmt::format("expected an object, found {}", excerpt(*value_)));
  return value_->get_object();
}

JsonField JsonField::member(const json::key_value_pair& pair) const {
  constexpr size_t kLongestKey = 100;  // every field below it carries a copy
  const std::string_view key = pair.key();
  if (has_control_characters(key)) refuse("a key holds a control character");
  return {pair.value(), file_,
          fmt::format("{}{}{}", place_, place_.empty() ? "" : ".", shortened(key, kLongestKey))};
}

std::optional<JsonField> JsonField::find(std::string_view key) const {
  std::optional<JsonField> found;
  for (const json::key_value_pair& pair : object()) {
    if (pair.key().size() != key.size() || lower_case(pair.key()) != key) continue;
    if (found) refuse(fmt::format("\"{}\" is given twice", key));
    found = member(pair);
  }
  return found;
}

JsonField JsonField::at(std::string_view key) const {
  const std::optional<JsonField> found = find(key);
  if (!found) refuse(fmt::format("\"{}\" is missing", key));
  return *found;
}

std::vector<std::pair<std::string, JsonField>> JsonField::members() const {
  std::vector<std::pair<std::string, JsonField>> result;
  for (const json::key_value_pair& pair : object()) result.emplace_back(lower_case(pair.key()), member(pair));
  return result;
}

void JsonField::allow_only(const std::vector<std::string_view>& keys) const {
  for (const json::key_value_pair& pair : object()) {
    if (std::ranges::find(keys, lower_case(pair.key())) != keys.end()) continue;
    member(pair).refuse(fmt::format("unknown key; the nearest is \"{}\"", nearest(pair.key(), keys)));
  }
}

std::vector<JsonField> JsonField::elements(size_t minimum, size_t maximum) const {
  if (!value_->is_array()) refuse(fmt::format("expected a list, found {}", excerpt(*value_)));
  const json::array& array = value_->get_array();
  if (array.size() < minimum || array.size() > maximum) {
    refuse(fmt::format("expected {} to {} entries, found {}", minimum, maximum, array.size()));
  }
  std::vector<JsonField> result;
  result.reserve(array.size());
  for (size_t i = 0; i < array.size(); ++i) {
    result.emplace_back(array[i], file_, fmt::format("{}[{}]", place_, i));
  }
  return result;
}

int64_t JsonField::integer(int64_t minimum, int64_t maximum) const {
  json::error_code error;
  const auto result = value_->to_number<int64_t>(error);
  if (error || result < minimum || result > maximum) {
    refuse(
        fmt::format("expected a whole number from {} to {}, found {}", minimum, maximum, excerpt(*value_)));
  }
  return result;
}

double JsonField::number(double minimum, double maximum) const {
  json::error_code error;
  const auto result = value_->to_number<double>(error);
  if (error || result < minimum || result > maximum) {
    refuse(fmt::format("expected a number from {:g} to {:g}, found {}", minimum, maximum, excerpt(*value_)));
  }
  return result;
}

bool JsonField::boolean() const {
  if (!value_->is_bool()) refuse(fmt::format("expected true or false, found {}", excerpt(*value_)));
  return value_->get_bool();
}

std::string JsonField::text() const {
  if (!is_string()) refuse(fmt::format("expected text in quotes, found {}", excerpt(*value_)));
  const std::string_view result = value_->get_string();
  if (has_control_characters(result)) refuse("the text holds a control character");
  return std::string(result);
}

std::string JsonField::keyword(const std::vector<std::string_view>& choices) const {
  std::string word = lower_case(text());
  if (std::ranges::find(choices, word) == choices.end()) {
    refuse(fmt::format("expected \"{}\", found {}", fmt::join(choices, "\" or \""), excerpt(*value_)));
  }
  return word;
}

JsonDocument::JsonDocument(std::string name, std::string_view text)
    : name_(std::move(name)), value_(parse(name_, text)) {}

JsonDocument JsonDocument::of(std::string name, json::value value) {
  JsonDocument document;
  document.name_ = std::move(name);
  document.value_ = std::move(value);
  return document;
}

JsonDocument JsonDocument::read(const std::filesystem::path& path) {
  return {path.string(), runtime::read_file(path, kMaxFileBytes)};
}

void check_version(const JsonField& version, int64_t newest) {
  const int64_t number = version.integer(1, std::numeric_limits<int32_t>::max());
  if (number > newest) {
    version.refuse(fmt::format("version {} needs a newer etsim; this one reads up to {}", number, newest));
  }
}

}  // namespace etsim::workloads
