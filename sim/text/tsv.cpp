#include "sim/text/tsv.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <sstream>
#include <stdexcept>

#include "runtime/os/files.hpp"

namespace etsim::sim {
namespace {

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

}  // namespace

const std::string& TsvRow::text(std::string_view column) const {
  const auto cell = cells.find(column);
  if (cell == cells.end()) throw std::invalid_argument(fmt::format("{}: no column '{}'", place, column));
  return cell->second;
}

double TsvRow::number(std::string_view column) const {
  const std::string& cell = text(column);
  char* end = nullptr;
  const double value = std::strtod(cell.c_str(), &end);
  if (cell.empty() || *end != '\0') {
    throw std::invalid_argument(fmt::format("{}: '{}' under {} is no number", place, cell, column));
  }
  return value;
}

std::vector<std::string> TsvRow::words(std::string_view column) const {
  return text(column) == "-" ? std::vector<std::string>{} : split(text(column), ' ');
}

std::vector<TsvRow> read_tsv(const std::filesystem::path& path) {
  constexpr uint64_t kMaxFileBytes = uint64_t{16} << 20;
  std::vector<std::string> header;
  std::vector<TsvRow> rows;
  size_t line_number = 0;
  for (std::string& line : split(runtime::read_file(path, kMaxFileBytes), '\n')) {
    ++line_number;
    if (line.ends_with('\r')) line.pop_back();
    if (line.empty() || line.starts_with('#')) continue;
    const std::vector<std::string> cells = split(line, '\t');
    if (header.empty()) {
      header = cells;
      continue;
    }
    TsvRow& row = rows.emplace_back();
    row.place = fmt::format("{}:{}", path.string(), line_number);
    for (size_t i = 0; i < cells.size() && i < header.size(); ++i) row.cells[header[i]] = cells[i];
  }
  return rows;
}

std::map<std::string, TsvRow> read_keyed_tsv(const std::filesystem::path& path, std::string_view key) {
  std::map<std::string, TsvRow> rows;
  for (const TsvRow& row : read_tsv(path)) rows[row.text(key)] = row;
  return rows;
}

}  // namespace etsim::sim
