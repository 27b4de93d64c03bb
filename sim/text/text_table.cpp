#include "sim/text/text_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace etsim::sim {

TextTable::TextTable(const std::vector<Column>& columns) : rows_(1) {
  for (const Column& column : columns) {
    alignments_.push_back(column.align);
    rows_[0].push_back(column.title);
  }
}

void TextTable::add(std::vector<std::string> row) {
  row.resize(alignments_.size());
  rows_.push_back(std::move(row));
}

std::string TextTable::text() const {
  std::vector<size_t> widths(alignments_.size());
  for (const auto& row : rows_) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string result;
  for (const auto& row : rows_) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      line += alignments_[i] == Align::left ? fmt::format("{:<{}}  ", row[i], widths[i])
                                            : fmt::format("{:>{}}  ", row[i], widths[i]);
    }
    result += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return result;
}

std::string grouped(uint64_t number) { return fmt::format("{}", fmt::group_digits(number)); }

std::string percent(double part, double whole) {
  return fmt::format("{:.1f}%", whole > 0 ? 100 * (part / whole) : 0);
}

std::string with_prefix(double value, std::string_view unit) {
  for (const std::string_view prefix : {"", "m", "u"}) {
    if (value >= 1) return fmt::format("{:.2f} {}{}", value, prefix, unit);
    value *= 1000;
  }
  return fmt::format("{:.0f} n{}", value, unit);
}

}  // namespace etsim::sim
