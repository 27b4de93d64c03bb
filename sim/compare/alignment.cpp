#include "sim/compare/alignment.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <utility>

namespace etsim::sim {
namespace {

using Launches = std::vector<Result::Launch>;
using Match = std::pair<size_t, size_t>;

// Names repeat, within a layer and from token to token. After a difference the walk goes on at the equal
// names that skip the fewest launches, so its cost grows with the launches and not with their square.
std::vector<Match> match_in_order(const Launches& base, const Launches& head) {
  std::map<std::string_view, std::vector<size_t>> places;
  for (size_t i = 0; i < base.size(); ++i) places[base[i].name].push_back(i);

  std::vector<Match> matches;
  for (Match next{0, 0};;) {
    std::optional<Match> best;
    size_t fewest = SIZE_MAX;
    for (size_t j = next.second; j < head.size() && j - next.second < fewest; ++j) {
      const std::vector<size_t>& candidates = places[head[j].name];
      const auto i = std::ranges::lower_bound(candidates, next.first);
      if (i == candidates.end()) continue;
      if (const size_t skipped = (*i - next.first) + (j - next.second); skipped < fewest) {
        fewest = skipped;
        best = Match{*i, j};
      }
    }
    if (!best) return matches;
    matches.push_back(*best);
    next = {best->first + 1, best->second + 1};
  }
}

// Pairs by name the launches that have only changed places, and marks all that have a partner.
std::vector<Pairing> match_moved(const Launches& base, const Launches& head, std::vector<bool>& base_taken,
                                 std::vector<bool>& head_taken) {
  std::map<std::string_view, std::deque<size_t>> left_over;
  for (size_t i = 0; i < base.size(); ++i) {
    if (!base_taken[i]) left_over[base[i].name].push_back(i);
  }
  std::vector<Pairing> moved;
  for (size_t j = 0; j < head.size(); ++j) {
    std::deque<size_t>* const candidates =
        head_taken[j] || !left_over.contains(head[j].name) ? nullptr : &left_over.at(head[j].name);
    if (candidates == nullptr || candidates->empty()) continue;
    base_taken[candidates->front()] = head_taken[j] = true;
    moved.push_back({{candidates->front()}, {j}});
    candidates->pop_front();
  }
  return moved;
}

std::vector<size_t> free_between(size_t begin, size_t end, const std::vector<bool>& taken) {
  std::vector<size_t> indices;
  for (size_t i = begin; i < end; ++i) {
    if (!taken[i]) indices.push_back(i);
  }
  return indices;
}

// Several launches in the place of one with a new name are a fusion too.
void add_gap(std::vector<Pairing>& pairings, const Pairing& gap) {
  if (std::min(gap.base.size(), gap.head.size()) == 1 && gap.base.size() != gap.head.size()) {
    pairings.push_back(gap);
    return;
  }
  for (const size_t i : gap.base) pairings.push_back({{i}, {}});
  for (const size_t j : gap.head) pairings.push_back({{}, {j}});
}

}  // namespace

std::string_view Pairing::status() const {
  if (base.empty()) return "added";
  if (head.empty()) return "removed";
  if (base.size() == head.size()) return "kept";
  return base.size() > head.size() ? "fused" : "split";
}

std::vector<Pairing> align(const Launches& base, const Launches& head) {
  const std::vector<Match> matches = match_in_order(base, head);
  std::vector<bool> base_taken(base.size());
  std::vector<bool> head_taken(head.size());
  for (const auto& [i, j] : matches) base_taken[i] = head_taken[j] = true;
  std::vector<Pairing> pairings = match_moved(base, head, base_taken, head_taken);

  Match next{0, 0};
  const auto gap_before = [&](size_t i, size_t j) {
    return Pairing{free_between(next.first, i, base_taken), free_between(next.second, j, head_taken)};
  };
  for (const auto& [i, j] : matches) {
    Pairing pairing = gap_before(i, j);
    if (base[i].kernel == head[j].kernel || (!pairing.base.empty() && !pairing.head.empty())) {
      add_gap(pairings, std::exchange(pairing, {}));
    }
    pairing.base.push_back(i);
    pairing.head.push_back(j);
    pairings.push_back(std::move(pairing));
    next = {i + 1, j + 1};
  }
  add_gap(pairings, gap_before(base.size(), head.size()));
  return pairings;
}

}  // namespace etsim::sim
