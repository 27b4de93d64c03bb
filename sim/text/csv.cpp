#include "sim/text/csv.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <vector>

#include "sim/text/printable.hpp"

namespace etsim::sim {
namespace {

std::string text_cell(std::string text) {
  const size_t start = text.find_first_not_of(' ');
  if (start != std::string::npos && text.find_first_of("=+-@") == start) text.insert(text.begin(), '\'');
  // Some locales' spreadsheets also split at a semicolon.
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  return '"' + boost::replace_all_copy(text, "\"", "\"\"") + '"';
}

std::string cell(const boost::json::value& value) {
  if (value.is_null()) return "";
  if (value.is_string()) return text_cell(printable(value.get_string()));
  return value.is_double() ? fmt::format("{:.12g}", value.get_double()) : boost::json::serialize(value);
}

}  // namespace

std::string csv_line(const boost::json::array& cells) {
  std::vector<std::string> texts;
  texts.reserve(cells.size());
  for (const boost::json::value& value : cells) texts.push_back(cell(value));
  return fmt::format("{}\n", fmt::join(texts, ","));
}

}  // namespace etsim::sim
