// Aligned columns for the terminal.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace etsim::sim {

enum class Align : uint8_t { left, right };

struct Column {
  std::string title;
  Align align = Align::right;
};

class TextTable {
 public:
  explicit TextTable(const std::vector<Column>& columns);

  void add(std::vector<std::string> row);  // cells left out at the end stay blank
  std::string text() const;

 private:
  std::vector<Align> alignments_;
  std::vector<std::vector<std::string>> rows_;
};

// "1,234,567"
std::string grouped(uint64_t number);

// "12.3%". A part of nothing is nothing.
std::string percent(double part, double whole = 1);

// "12.3 ms", with the prefix that suits the value.
std::string with_prefix(double value, std::string_view unit);

}  // namespace etsim::sim
