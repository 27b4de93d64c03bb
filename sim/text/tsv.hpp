// The tab-separated tables under probes/: a header row, and comments that start with '#'.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace etsim::sim {

// A missing column or a malformed number throws std::invalid_argument with the file and the line.
struct TsvRow {
  std::string place;
  std::map<std::string, std::string, std::less<>> cells;

  const std::string& text(std::string_view column) const;
  double number(std::string_view column) const;                   // decimal, or hexadecimal after 0x
  std::vector<std::string> words(std::string_view column) const;  // none for "-"
};

std::vector<TsvRow> read_tsv(const std::filesystem::path& path);

// Each row under the text in its column `key`.
std::map<std::string, TsvRow> read_keyed_tsv(const std::filesystem::path& path, std::string_view key);

}  // namespace etsim::sim
