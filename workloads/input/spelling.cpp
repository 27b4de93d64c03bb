#include "workloads/input/spelling.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace etsim::workloads {
namespace {

// Swapping two neighbours counts as one edit, since it is the commonest slip.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> edits(a.size() + 1, std::vector<size_t>(b.size() + 1));
  std::iota(edits[0].begin(), edits[0].end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    edits[i][0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = edits[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      edits[i][j] = std::min({replaced, edits[i - 1][j] + 1, edits[i][j - 1] + 1});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) edits[i][j] = std::min(edits[i][j], edits[i - 2][j - 2] + 1);
    }
  }
  return edits.back().back();
}

}  // namespace

std::string_view nearest(std::string_view word, std::span<const std::string_view> known) {
  constexpr size_t kLongestTypo = 100;
  const std::string typed = lower_case(word.substr(0, kLongestTypo));
  // A key typed without its section is many edits away, yet plainly the one that was meant.
  const auto remoteness = [&](std::string_view candidate) {
    return std::pair(!candidate.ends_with(typed), edit_distance(typed, candidate));
  };
  return *std::ranges::min_element(known, {}, remoteness);
}

}  // namespace etsim::workloads
