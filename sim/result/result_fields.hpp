// Reading the fields of results. Unlike traces, they hold nulls, and names that users' programs chose.
#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "sim/text/printable.hpp"
#include "workloads/input/json_input.hpp"

namespace etsim::sim::fields {

using workloads::JsonField;

// A program's result has an entry for each launch of each token.
inline constexpr uint64_t kMaxResultBytes = uint64_t{1} << 30;
inline constexpr size_t kMostEntries = 10'000'000;

inline std::optional<JsonField> unless_null(const JsonField& parent, std::string_view key) {
  std::optional<JsonField> field = parent.find(key);
  return field && field->value().is_null() ? std::nullopt : field;
}

inline std::string name(const JsonField& field) {
  return field.is_string() ? printable(field.value().get_string()) : field.text();
}

inline std::string name_or_nothing(const JsonField& parent, std::string_view key) {
  const std::optional<JsonField> field = unless_null(parent, key);
  return field ? name(*field) : "";
}

inline uint64_t count(const JsonField& field) {
  return field.integer(0, std::numeric_limits<int64_t>::max());
}

// JSON has no NaN, so null stands for it.
inline double real(const JsonField& field) {
  constexpr double kLargest = std::numeric_limits<double>::max();
  return field.value().is_null() ? std::numeric_limits<double>::infinity()
                                 : field.number(-kLargest, kLargest);
}

inline std::optional<double> optional_real(const JsonField& parent, std::string_view key) {
  const std::optional<JsonField> field = parent.find(key);
  return field ? std::optional(real(*field)) : std::nullopt;
}

inline std::vector<JsonField> list_or_nothing(const JsonField& parent, std::string_view key) {
  const std::optional<JsonField> field = unless_null(parent, key);
  return field ? field->elements(0, kMostEntries) : std::vector<JsonField>();
}

struct ProvenanceEntry {
  std::string what;
  std::string text;
  bool is_hash = true;
};

// Those that the result has, named for people.
std::vector<ProvenanceEntry> read_provenance(const JsonField& result);

}  // namespace etsim::sim::fields
