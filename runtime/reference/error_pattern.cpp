#include "runtime/reference/error_pattern.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <span>
#include <string_view>

namespace etsim::runtime {
namespace {

using Indices = std::span<const size_t>;  // rising, and never empty

// A wrong element is now and then right by chance, so a pattern may have holes.
bool fills(size_t count, size_t places) { return 8 * count >= 7 * places; }

std::string ordinal(size_t number) {
  const size_t digit = number % 100 / 10 == 1 ? 0 : number % 10;
  return fmt::format("{}{}", number, digit == 1 ? "st" : digit == 2 ? "nd" : digit == 3 ? "rd" : "th");
}

std::optional<std::string> as_progression(Indices indices, size_t extent, std::string_view noun) {
  const size_t first = indices.front();
  const size_t last = indices.back();
  if (indices.size() == 1) {
    return fmt::format("{}{} {}", first + 1 == extent ? "the tail, " : "", noun, first);
  }
  size_t step = 0;
  for (const size_t index : indices) step = std::gcd(step, index - first);
  if (!fills(indices.size(), (last - first) / step + 1) || (step > 1 && indices.size() < 3)) return {};
  if (step > 1) return fmt::format("every {} {} from {} to {}", ordinal(step), noun, first, last);
  return fmt::format("{}{}s {} to {}", first > 0 && last + 1 == extent ? "the tail, " : "", noun, first,
                     last);
}

// The same part of each vector, line or tile.
std::optional<std::string> as_repeated_run(Indices indices, std::string_view noun) {
  const size_t span = indices.back() - indices.front() + 1;
  for (size_t period = 4; period < span; period *= 2) {
    const auto [least, most] = std::ranges::minmax(indices, {}, [&](size_t index) { return index % period; });
    const size_t width = most % period - least % period + 1;
    const size_t repeats = indices.back() / period - indices.front() / period + 1;
    if (width > 1 && width < period && fills(indices.size(), width * repeats)) {
      return fmt::format("{}s {} to {} of every {}, from {} to {}", noun, least % period, most % period,
                         period, indices.front(), indices.back());
    }
  }
  return std::nullopt;
}

std::string describe(Indices indices, size_t extent, std::string_view noun) {
  constexpr size_t kMostListed = 6;
  if (const auto text = as_progression(indices, extent, noun)) return *text;
  if (const auto text = as_repeated_run(indices, noun)) return *text;
  if (indices.size() <= kMostListed) return fmt::format("{}s {}", noun, fmt::join(indices, ", "));
  return fmt::format("{}s {} and {} more up to {}", noun, fmt::join(indices.first(kMostListed - 1), ", "),
                     indices.size() - kMostListed + 1, indices.back());
}

}  // namespace

std::string describe_pattern(const std::vector<bool>& wrong, size_t row_length) {
  const size_t row_count = wrong.size() / row_length;
  std::vector<size_t> elements;
  std::vector<size_t> rows;
  std::vector<bool> is_wrong_column(row_length);
  for (size_t i = 0; i < wrong.size(); ++i) {
    if (!wrong[i]) continue;
    elements.push_back(i);
    if (rows.empty() || rows.back() != i / row_length) rows.push_back(i / row_length);
    is_wrong_column[i % row_length] = true;
  }
  std::vector<size_t> columns;
  for (size_t column = 0; column < row_length; ++column) {
    if (is_wrong_column[column]) columns.push_back(column);
  }

  std::string text = fmt::format("{} of {} elements {} wrong", elements.size(), wrong.size(),
                                 elements.size() == 1 ? "is" : "are");
  if (elements.size() == wrong.size()) return text;
  if (row_count == 1) return fmt::format("{}: {}", text, describe(columns, row_length, "element"));
  const std::string in_rows = rows.size() == row_count ? "every row" : describe(rows, row_count, "row");
  if (!fills(elements.size(), rows.size() * columns.size())) {
    const auto across_rows = as_progression(elements, wrong.size(), "element");
    return fmt::format("{}: {}", text,
                       across_rows ? *across_rows + ", counted through the rows" : "some in " + in_rows);
  }
  if (columns.size() == row_length) return fmt::format("{}: {}", text, in_rows);
  return fmt::format("{}: {}, in {}", text, describe(columns, row_length, "element"), in_rows);
}

}  // namespace etsim::runtime
