#include "sim/compare/difference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json/array.hpp>
#include <boost/json/value.hpp>
#include <cmath>
#include <set>
#include <tuple>

#include "sim/compare/agreement.hpp"
#include "sim/compare/alignment.hpp"
#include "sim/compare/explanation.hpp"
#include "sim/compare/resolution.hpp"
#include "sim/compare/verdict.hpp"

namespace etsim::sim {
namespace json = boost::json;
namespace {

// Which figures both sides have.
struct Scope {
  bool cycles = false;
  bool causes = false;
  bool paths = false;
};

// Those that moved, the most first.
json::array stalls_json(const Cost& base, const Cost& head) {
  std::map<std::string, std::pair<int64_t, int64_t>> causes;
  for (const auto& [cause, cycles] : base.causes) causes[cause].first = cycles;
  for (const auto& [cause, cycles] : head.causes) causes[cause].second = cycles;
  std::multimap<int64_t, json::object, std::greater<>> by_size;
  for (const auto& [cause, cycles] : causes) {
    if (cycles.first == cycles.second) continue;
    by_size.emplace(
        std::abs(cycles.second - cycles.first),
        json::object{{"cause", cause}, {"hart_cycles", change_json(cycles.first, cycles.second)}});
  }
  json::array moved;
  for (auto& [size, entry] : by_size) moved.push_back(std::move(entry));
  return moved;
}

json::object with_costs(json::object fields, const Cost& base, const Cost& head, Scope scope) {
  fields["launches"] = change_json(base.launches, head.launches);
  if (scope.cycles) {
    fields["cycles"] = change_json(base.cycles, head.cycles);
    fields["kernel_cycles"] = change_json(base.kernel_cycles, head.kernel_cycles);
    fields["launch_cycles"] = change_json(base.launch_cycles, head.launch_cycles);
    add_figure<double>(fields, "estimated_joules", base.joules, head.joules);
  }
  fields["instructions"] = change_json(base.instructions, head.instructions);
  add_figure(fields, "error", base.error, head.error);
  if (scope.causes) fields["stalls"] = stalls_json(base, head);
  if (scope.paths) fields["limiters"] = moved_limiters(base, head);
  return fields;
}

// Sums launches under a label.
class Rows {
 public:
  struct Row {
    json::object label;
    Cost base;
    Cost head;
  };

  Row& at(const std::string& key, const json::object& label) {
    const auto [place, is_new] = places_.emplace(key, rows_.size());
    if (is_new) rows_.push_back({label, {}, {}});
    return rows_[place->second];
  }

  // Those that moved most come first, and the rest in the order in which they ran.
  json::array to_json(Scope scope) && {
    std::ranges::stable_sort(rows_, std::greater(), [&](const Row& row) {
      return std::abs(scope.cycles ? row.head.cycles - row.base.cycles
                                   : row.head.instructions - row.base.instructions);
    });
    json::array list;
    for (Row& row : rows_) list.push_back(with_costs(std::move(row.label), row.base, row.head, scope));
    return list;
  }

 private:
  std::map<std::string, size_t> places_;
  std::vector<Row> rows_;
};

json::array kernels_json(const Result& base, const Result& head, Scope scope) {
  Rows rows;
  for (const auto& launch : base.launches)
    rows.at(launch.kernel, {{"kernel", launch.kernel}}).base += launch.cost;
  for (const auto& launch : head.launches)
    rows.at(launch.kernel, {{"kernel", launch.kernel}}).head += launch.cost;
  return std::move(rows).to_json(scope);
}

// "a + b", with each kernel once: a resident launch stands for hundreds.
std::string kernels_text(const Result& result, const std::vector<size_t>& indices) {
  std::vector<std::string_view> names;
  std::set<std::string_view> seen;
  for (const size_t index : indices) {
    if (seen.insert(result.launches[index].kernel).second) names.push_back(result.launches[index].kernel);
  }
  return fmt::format("{}", fmt::join(names, " + "));
}

void add_nodes(json::object& fields, const Result& base, const Result& head, Scope scope) {
  Rows nodes;
  Rows changes;
  for (const Pairing& pairing : align(base.launches, head.launches)) {
    const std::string& name = pairing.head.empty() ? base.launches[pairing.base.back()].name
                                                   : head.launches[pairing.head.back()].name;
    const std::string before = kernels_text(base, pairing.base);
    const std::string after = kernels_text(head, pairing.head);
    const std::string_view status =
        pairing.status() == "kept" && before != after ? "replaced" : pairing.status();
    const auto add_to = [&](Rows::Row& row) {
      for (const size_t index : pairing.base) row.base += base.launches[index].cost;
      for (const size_t index : pairing.head) row.head += head.launches[index].cost;
    };
    // Names hold no control characters.
    const std::string key = fmt::format("{}\n{}\n{}\n", status, before, after);
    json::object label{{"status", status}, {"base_kernels", before}, {"head_kernels", after}};
    if (status != "kept") add_to(changes.at(key, label));
    label["node"] = name;
    add_to(nodes.at(key + name, label));
  }
  fields["launch_changes"] = std::move(changes).to_json(scope);
  fields["nodes"] = std::move(nodes).to_json(scope);
}

json::array findings_json(const std::vector<Finding>& findings) {
  json::array list;
  for (const Finding& finding : findings) {
    json::object fields = to_json(finding);
    fields["kernel"] = finding.kernel;
    fields["launch"] = finding.launch;
    list.push_back(std::move(fields));
  }
  return list;
}

}  // namespace

json::object difference(const Result& base, const Result& head, const Options& options) {
  json::object fields{{"trace", base.name == head.name ? head.name : base.name + " against " + head.name},
                      {"verdict", name_of(judge(base, head, options))}};
  if (!head.label.empty()) fields["label"] = head.label;
  fields["evidence"] = count_evidence(head, agreement_of(base, head, options.allow_lower_precision));
  fields["cpu_fallbacks"] = json::array(head.cpu_fallbacks.begin(), head.cpu_fallbacks.end());
  add_figure(fields, "perplexity", base.perplexity(), head.perplexity());
  if (!shows_figures(base, head, options)) {
    add_figure(fields, "error", base.total.error, head.total.error);
  } else {
    const bool timed = have_comparable_cycles(base, head);
    const Scope scope{.cycles = timed,
                      .causes = timed && base.profiled && head.profiled,
                      .paths = timed && !base.total.path.empty() && !head.total.path.empty()};
    fields = with_costs(std::move(fields), base.total, head.total, scope);
    if (timed && !options.threshold) {
      const auto [change, spread, placements] = resolve_change(base, head);
      fields["resolution"] = {
          {"placements", placements}, {"mean_percent", change}, {"spread_percent", spread}};
    }
    add_figure(fields, "tokens_per_second", base.tokens_per_second, head.tokens_per_second);
    add_figure(fields, "decode_tokens_per_second", base.decode_speed, head.decode_speed);
    add_figure(fields, "prompt_tokens_per_second", base.prompt_speed, head.prompt_speed);
    add_figure(fields, "host_cycles", base.host_cycles, head.host_cycles);
    add_figure(fields, "last_pass_cycles", base.last_pass_cycles, head.last_pass_cycles);
    fields["kernels"] = kernels_json(base, head, scope);
    add_nodes(fields, base, head, scope);
    if (scope.paths) fields["lines"] = moved_lines(base, head);
  }
  SortedFindings findings = sort_findings(base, head);
  std::vector<Finding> hidden = hidden_mistakes(base, head, options);
  if (!options.allow_mismatch) std::ranges::copy(doubts(base, head, options), std::back_inserter(hidden));
  findings.fresh.insert(findings.fresh.begin(), hidden.begin(), hidden.end());
  fields["new_findings"] = findings_json(findings.fresh);
  fields["known_findings"] = findings_json(findings.known);
  fields["gone_findings"] = findings_json(sort_findings(head, base).fresh);
  for (const auto& [key, result] : {std::pair{"base", &base}, {"head", &head}}) {
    json::object origin = result->origin;
    origin["mode"] = result->mode;
    fields[key] = std::move(origin);
  }
  return fields;
}

}  // namespace etsim::sim
