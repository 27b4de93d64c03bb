// Reads a user's JSON file so that every refusal names the file, the place and the cause.
#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace etsim::workloads {

// One value of a document, which must outlive it. Keys match in any letter case.
// Each accessor throws std::invalid_argument for a value of another kind.
class JsonField {
 public:
  JsonField(const boost::json::value& value, std::string_view file, std::string place)
      : value_(&value), file_(file), place_(std::move(place)) {}

  [[noreturn]] void refuse(std::string_view cause) const;

  // A value that was made from this one, and whose faults are reported at this one's place.
  JsonField standing_for(const boost::json::value& made) const { return {made, file_, place_}; }

  const boost::json::value& value() const { return *value_; }
  bool is_object() const { return value_->is_object(); }
  bool is_string() const { return value_->is_string(); }

  std::optional<JsonField> find(std::string_view key) const;
  JsonField at(std::string_view key) const;
  std::vector<std::pair<std::string, JsonField>> members() const;  // with keys in lower case
  void allow_only(const std::vector<std::string_view>& keys) const;

  std::vector<JsonField> elements(size_t minimum, size_t maximum) const;

  int64_t integer(int64_t minimum, int64_t maximum) const;
  double number(double minimum, double maximum) const;
  bool boolean() const;
  std::string text() const;  // free of control characters, so that it is safe to print
  std::string keyword(const std::vector<std::string_view>& choices) const;  // in lower case

 private:
  const boost::json::object& object() const;
  JsonField member(const boost::json::key_value_pair& pair) const;

  const boost::json::value* value_;
  std::string_view file_;
  std::string place_;
};

class JsonDocument {
 public:
  static constexpr uint64_t kMaxFileBytes = uint64_t{16} << 20;

  JsonDocument(std::string name, std::string_view text);
  static JsonDocument of(std::string name, boost::json::value value);
  static JsonDocument read(const std::filesystem::path& path);

  JsonField root() const { return {value_, name_, ""}; }

 private:
  JsonDocument() = default;

  std::string name_;
  boost::json::value value_;
};

// Refuses a "version" that this program is too old for.
void check_version(const JsonField& version, int64_t newest);

}  // namespace etsim::workloads
