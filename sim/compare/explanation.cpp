#include "sim/compare/explanation.hpp"

#include <boost/json/value.hpp>

#include "sim/compare/figure.hpp"

namespace etsim::sim {
namespace {

namespace json = boost::json;
using Ranked = std::multimap<int64_t, json::object, std::greater<>>;

json::array list_of(Ranked&& ranked) {
  json::array list;
  for (auto& [size, entry] : ranked) list.push_back(std::move(entry));
  return list;
}

// An edit moves line numbers, so a line is known by its text where there is one.
std::string identity_of(const std::string& place, const std::string& text) {
  const std::string file = place.substr(place.rfind('/') + 1);
  return text.empty() ? file : file.substr(0, file.rfind(':')) + '\n' + text;
}

}  // namespace

json::array moved_limiters(const Cost& base, const Cost& head) {
  std::map<std::string, std::pair<int64_t, int64_t>> limiters;
  for (const auto& [limiter, cycles] : base.path) limiters[limiter].first = cycles;
  for (const auto& [limiter, cycles] : head.path) limiters[limiter].second = cycles;
  const int direction = head.cycles < base.cycles ? -1 : 1;
  Ranked ranked;
  for (const auto& [limiter, cycles] : limiters) {
    if (cycles.first == cycles.second) continue;
    ranked.emplace(direction * (cycles.second - cycles.first),
                   json::object{{"limiter", limiter}, {"cycles", change_json(cycles.first, cycles.second)}});
  }
  return list_of(std::move(ranked));
}

json::array moved_lines(const Result& base, const Result& head) {
  constexpr int64_t kParts = 50;  // samples cannot tell less than this part of a kernel's cycles
  struct Sides {
    const Result::HotLine* line = nullptr;
    std::array<int64_t, 2> cycles{};
    std::array<std::string, 2> stalls;
  };
  std::map<std::array<std::string, 3>, Sides> lines;
  std::map<std::string, int64_t> kernel_cycles;
  for (const Result* side : {&base, &head}) {
    for (const Result::HotLine& line : side->hot_lines) {
      Sides& sides = lines[{line.kernel, identity_of(line.source, line.text),
                            identity_of(line.caller, line.caller_text)}];
      sides.line = &line;
      sides.cycles[side == &head ? 1 : 0] += line.cycles;
      sides.stalls[side == &head ? 1 : 0] = line.stalls;
      kernel_cycles[line.kernel] += line.cycles / 2;
    }
  }
  const int direction = head.total.cycles < base.total.cycles ? -1 : 1;
  Ranked ranked;
  for (const auto& [key, sides] : lines) {
    const Result::HotLine& line = *sides.line;
    const int64_t change = sides.cycles[1] - sides.cycles[0];
    if (std::abs(change) <= kernel_cycles[line.kernel] / kParts) continue;
    json::array instructions;
    for (const auto& [address, text, stalls] : line.instructions) instructions.emplace_back(text);
    ranked.emplace(direction * change,
                   json::object{{"kernel", line.kernel},
                                {"source", line.source},
                                {"text", line.text},
                                {"caller", line.caller},
                                {"caller_text", line.caller_text},
                                {"instructions", std::move(instructions)},
                                {"base_stalls", sides.stalls[0]},
                                {"head_stalls", sides.stalls[1]},
                                {"cycles", change_json(sides.cycles[0], sides.cycles[1])}});
  }
  return list_of(std::move(ranked));
}

}  // namespace etsim::sim
