#include "sim/compare/presentation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "sim/result/finding.hpp"
#include "sim/text/text_table.hpp"

namespace etsim::sim {
namespace {

using namespace fields;
using Cells = std::vector<std::string>;
using Section = Document::Section;
constexpr Document::Kind kWords = Document::Kind::words;
constexpr Document::Kind kName = Document::Kind::name;

Cells operator+(Cells cells, const Cells& more) {
  cells.insert(cells.end(), more.begin(), more.end());
  return cells;
}

std::string label_of(const JsonField& trace) { return name(trace.find("label").value_or(trace.at("trace"))); }

std::string few_of(const std::vector<JsonField>& names, std::string_view between = ", ") {
  constexpr size_t kMost = 8;
  std::string text;
  for (size_t i = 0; i < std::min(names.size(), kMost); ++i)
    text += std::string(i == 0 ? "" : between) + name(names[i]);
  return names.size() > kMost ? fmt::format("{} and {} more", text, names.size() - kMost) : text;
}

std::string number_text(const JsonField& field, bool with_sign) {
  if (field.value().is_null()) return "NaN";
  if (!field.value().is_int64()) {
    const double value = real(field);
    return with_sign && value != 0 ? fmt::format("{:+.4g}", value) : fmt::format("{:.6g}", value);
  }
  const int64_t value = field.integer(-INT64_MAX, INT64_MAX);
  return (value < 0 ? "-" : with_sign && value > 0 ? "+" : "") + grouped(std::abs(value));
}

std::string percent_text(double percent) {
  if (percent == 0) return "0%";
  return std::abs(percent) < 0.01 ? fmt::format("{:+.1g}%", percent) : fmt::format("{:+.2f}%", percent);
}

// One figure of a trace, a kernel or a node. What it lacks is blank.
class Figure {
 public:
  Figure(const JsonField& parent, std::string_view key) : field_(parent.find(key)) {}

  bool exists() const { return field_.has_value(); }
  std::string base() const { return part("base", false); }
  std::string head() const { return part("head", false); }
  std::string change() const { return part("change", true); }
  std::optional<double> amount(std::string_view key) const {
    return field_ ? optional_real(*field_, key) : std::nullopt;
  }
  bool moved() const { return amount("base") != amount("head"); }
  std::string percent() const {
    const std::optional<double> value = amount("percent");
    return value ? percent_text(*value) : "";
  }
  Cells cells() const { return {base(), head(), change(), percent()}; }
  std::string from_to() const {
    return !moved() ? head() : fmt::format("{} to {}", or_none(base()), or_none(head()));
  }

 private:
  static std::string or_none(const std::string& text) { return text.empty() ? "none" : text; }
  std::string part(std::string_view key, bool with_sign) const {
    const std::optional<JsonField> value = field_ ? field_->find(key) : std::nullopt;
    return value ? number_text(*value, with_sign) : "";
  }

  std::optional<JsonField> field_;
};

void drop_blank_columns(Section& section) {
  for (Document::Row& row : section.rows) row.cells.resize(section.columns.size());
  for (size_t i = section.columns.size(); i-- > 0;) {
    if (!std::ranges::all_of(section.rows, [&](const Document::Row& row) { return row.cells[i].empty(); }))
      continue;
    section.columns.erase(section.columns.begin() + i);
    for (Document::Row& row : section.rows) row.cells.erase(row.cells.begin() + i);
  }
}

void limit_rows(Section& section, size_t most_rows) {
  if (section.rows.size() <= most_rows) return;
  section.remarks.push_back(
      fmt::format("And {} more, which the JSON lists.", section.rows.size() - most_rows));
  section.rows.resize(most_rows);
}

Section mismatch_section(const JsonField& root) {
  Section section{"mismatches", "Not like for like", "", {{"more than the kernels differs", kName}}};
  for (const JsonField& mismatch : list_or_nothing(root, "mismatches"))
    section.rows.push_back({{name(mismatch)}});
  return section;
}

Section sides_section(const JsonField& root) {
  Section section{"sides",
                  "Compared",
                  "",
                  {{"side", kWords}, {"name", kName}, {"commit", kName}, {"uncommitted tree", kName}}};
  for (const char* key : {"base", "head"}) {
    const JsonField side = root.at(key);
    section.rows.push_back({{key, name(side.at("name")), name_or_nothing(side, "commit"),
                             name_or_nothing(side, "uncommitted_tree")}});
  }
  return section;
}

// Blank for a change that is plain without them.
Cells resolution_cells(const JsonField& trace) {
  const std::optional<JsonField> resolution = trace.find("resolution");
  if (!resolution) return {"", "", ""};
  const uint64_t placements = count(resolution->at("placements"));
  const double mean = real(resolution->at("mean_percent"));
  const double spread = real(resolution->at("spread_percent"));
  const std::string spread_text = fmt::format("{:.2g}%", spread);
  if (placements > 1) return {grouped(placements), percent_text(mean), spread_text};
  return {"", "", mean != 0 && std::abs(mean) <= spread ? spread_text + ", assumed" : ""};
}

std::string speeds(const JsonField& trace, std::string_view key) {
  const Figure speed(trace, key);
  const auto brief = [&](const char* side) {
    return speed.amount(side) ? fmt::format("{:.2f}", *speed.amount(side)) : "none";
  };
  return !speed.exists() ? "" : speed.moved() ? brief("base") + " to " + brief("head") : brief("head");
}

// Left out if the host's reference has judged every launch.
Section evidence_section(const JsonField& root) {
  Section section{"evidence",
                  "The head's launches, by what shows them to be right",
                  "",
                  {{"trace", kName},
                   {"the host"},
                   {"the recording"},
                   {"the base"},
                   {"a read-back"},
                   {"nothing"},
                   {"on the CPU", kName}}};
  bool is_plain = true;
  for (const JsonField& trace : root.at("traces").elements(1, kMostEntries)) {
    const std::optional<JsonField> evidence = trace.find("evidence");
    if (!evidence || name(trace.at("verdict")) == "wrong") continue;
    Cells cells{label_of(trace)};
    for (const char* key : {"reference", "recording", "base", "read_back", "none"}) {
      const uint64_t launches = count(evidence->at(key));
      cells.push_back(launches == 0 ? "" : grouped(launches));
    }
    cells.push_back(few_of(list_or_nothing(trace, "cpu_fallbacks"), "; "));
    is_plain &=
        std::all_of(cells.begin() + 2, cells.end(), [](const std::string& cell) { return cell.empty(); });
    section.rows.push_back({cells});
  }
  if (is_plain) section.rows.clear();
  return section;
}

Section never_run_section(const JsonField& root) {
  Section section{"never-run", "Changed kernels that never ran", "", {{"in", kName}, {"kernels", kName}}};
  const auto add = [&](const JsonField& holder, const JsonField& side) {
    const std::string kernels = few_of(list_or_nothing(holder, "kernels_never_run"));
    if (!kernels.empty()) section.rows.push_back({{name(side.at("name")), kernels}});
  };
  const std::vector<JsonField> commits = list_or_nothing(root, "commits");
  for (const JsonField& commit : commits) add(commit, commit);
  if (section.rows.empty()) add(root, root.at("head"));
  return section;
}

Section traces_section(const JsonField& root) {
  Section section{"traces",
                  "Simulated cycles",
                  "",
                  {{"trace", kName},
                   {"base"},
                   {"head"},
                   {"change"},
                   {"%"},
                   {"placements"},
                   {"their mean"},
                   {"spread"},
                   {"decode tokens/s"},
                   {"prompt tokens/s"},
                   {"perplexity"},
                   {"verdict", kWords}}};
  for (const JsonField& trace : root.at("traces").elements(1, kMostEntries)) {
    const Figure cycles(trace, "cycles");
    section.rows.push_back(
        {Cells{label_of(trace)} + cycles.cells() + resolution_cells(trace) +
             Cells{speeds(trace, "decode_tokens_per_second"), speeds(trace, "prompt_tokens_per_second"),
                   Figure(trace, "perplexity").from_to(), name(trace.at("verdict"))},
         cycles.amount("percent")});
  }
  if (const auto mean = root.find("geometric_mean")) {
    const std::optional<JsonField> threshold = unless_null(root, "threshold_percent");
    section.remarks.push_back(fmt::format(
        "{}: {} cycles, or {:.4f} times the speed.{}", section.rows.size() > 1 ? "Geometric mean" : "In all",
        percent_text(real(mean->at("percent"))), real(mean->at("speedup")),
        threshold ? fmt::format(" The threshold is {:g}%.", real(*threshold)) : ""));
  }
  return section;
}

Document::Row commit_row(const Cells& label, const JsonField& trace, bool with_name) {
  const Figure cycles(trace, "cycles");
  const std::optional<double> share = optional_real(trace, "share_percent");
  std::string verdict = name(trace.at("verdict"));
  if (const double covered = optional_real(trace, "commits_covered").value_or(1); covered > 1) {
    verdict += fmt::format(", with the {:g} before", covered - 1);
  }
  return {
      label + Cells{with_name ? label_of(trace) : "", cycles.head(), cycles.change(), cycles.percent(),
                    share ? fmt::format("{:.1f}%", *share) : "", verdict, name_or_nothing(trace, "cause")},
      cycles.amount("percent")};
}

// With --each it has each commit's figures; else it only lists the stack.
Section commits_section(const JsonField& root, size_t most_rows) {
  Section section{"commits",
                  "Commits",
                  "",
                  {{"commit", kName},
                   {"subject", kName},
                   {"trace", kName},
                   {"cycles"},
                   {"change"},
                   {"%"},
                   {"share"},
                   {"verdict", kWords},
                   {"cause", kName}}};
  const std::vector<JsonField> commits = list_or_nothing(root, "commits");
  for (const JsonField& commit : commits) {
    const Cells label{name(commit.at("name")), name(commit.at("subject"))};
    const std::vector<JsonField> traces = list_or_nothing(commit, "traces");
    for (const JsonField& trace : traces) section.rows.push_back(commit_row(label, trace, traces.size() > 1));
    if (const auto failure = commit.find("failure")) {
      const std::string log = name(*failure);
      section.rows.push_back(
          {label + Cells{"", "", "", "", "", "failed", log.substr(0, log.find(":\\x0a"))}});
    }
  }
  if (!commits.empty()) return section;
  for (const JsonField& commit : list_or_nothing(root.at("head"), "stack")) {
    section.rows.push_back({{name(commit.at("commit")).substr(0, 12), name(commit.at("subject"))}});
  }
  limit_rows(section, most_rows);
  return section;
}

// The new ones, or the others.
Section findings_section(const JsonField& trace, size_t most_rows, bool are_new) {
  Section section{
      "findings",
      are_new || list_or_nothing(trace, "new_findings").empty() ? "Findings in" : "Other findings in",
      "",
      {{"", kWords},
       {"kind", kName},
       {"kernel", kName},
       {"launch", kName},
       {"at", kName},
       {"message", kName}}};
  const auto add = [&](const char* key, const char* state) {
    for (const JsonField& finding : list_or_nothing(trace, key)) {
      const Finding found = read_finding(finding);
      section.rows.push_back({{state, found.kind, found.kernel, found.launch,
                               found.party ? found.party->lines() : "", found.message}});
    }
  };
  if (are_new) {
    add("new_findings", "new");
  } else {
    add("gone_findings", "gone");
    add("known_findings", "as before");
  }
  limit_rows(section, most_rows);
  return section;
}

Section figures_section(const JsonField& trace) {
  Section section{"figures", "Figures of", "", {{"figure", kWords}, {"base"}, {"head"}, {"change"}, {"%"}}};
  for (const auto& [key, title] : {std::pair{"kernel_cycles", "kernel cycles"},
                                   {"launch_cycles", "launch cycles"},
                                   {"host_cycles", "cycles of copies and waits"},
                                   {"last_pass_cycles", "cycles of the last pass"},
                                   {"launches", "launches"},
                                   {"instructions", "instructions"},
                                   {"tokens_per_second", "simulated tokens/s"},
                                   {"estimated_joules", "estimated joules"},
                                   {"error", "worst error"},
                                   {"perplexity", "perplexity"}}) {
    if (const Figure figure(trace, key); figure.exists())
      section.rows.push_back({Cells{title} + figure.cells()});
  }
  return section;
}

Section limiters_section(const JsonField& trace) {
  Section section{"limiters",
                  "Cycles of the critical path, by limiter, in",
                  "",
                  {{"limiter", kWords}, {"base"}, {"head"}, {"change"}, {"%"}}};
  for (const JsonField& moved : list_or_nothing(trace, "limiters")) {
    const Figure cycles(moved, "cycles");
    section.rows.push_back({Cells{name(moved.at("limiter"))} + cycles.cells(), cycles.amount("change")});
  }
  return section;
}

Section lines_section(const JsonField& trace, size_t most_rows) {
  Section section{"lines",
                  "Lines that moved on the critical path of",
                  "",
                  {{"kernel", kName},
                   {"line", kName},
                   {"source", kName},
                   {"base"},
                   {"head"},
                   {"change"},
                   {"stalls", kWords},
                   {"instructions", kName}}};
  for (const JsonField& line : list_or_nothing(trace, "lines")) {
    const Figure cycles(line, "cycles");
    const auto with_caller = [&](const char* own, const char* callers) {
      const std::string caller = name(line.at(callers));
      return name(line.at(own)) + (caller.empty() ? "" : " from " + caller);
    };
    std::vector<JsonField> instructions = list_or_nothing(line, "instructions");
    instructions.erase(instructions.begin() + std::min<ptrdiff_t>(std::ssize(instructions), 2),
                       instructions.end());
    const std::string before = name(line.at("base_stalls"));
    const std::string after = name(line.at("head_stalls"));
    section.rows.push_back(
        {{name(line.at("kernel")), with_caller("source", "caller"), with_caller("text", "caller_text"),
          cycles.base(), cycles.head(), cycles.change(),
          before.empty() || after.empty() || before == after ? std::max(before, after)
                                                             : fmt::format("{}; now {}", before, after),
          few_of(instructions, "; ")},
         cycles.amount("change")});
  }
  limit_rows(section, most_rows);
  return section;
}

// Adds the columns and the rows that kernels, nodes and changed launches have in common.
template <class Label>
Section costs_section(Section section, const std::vector<JsonField>& entries, size_t most_rows, Label label) {
  section.columns.insert(section.columns.end(), {{"launches"},
                                                 {"base"},
                                                 {"head"},
                                                 {"change"},
                                                 {"%"},
                                                 {"in launch cycles"},
                                                 {"error"},
                                                 {"moved most", kWords}});
  for (const JsonField& entry : entries) {
    const bool timed = entry.find("cycles").has_value();
    const Figure size(entry, timed ? "cycles" : "instructions");
    const Figure launches(entry, "launches");
    const Figure launch_cycles(entry, "launch_cycles");
    const Figure error(entry, "error");
    const std::string status = name_or_nothing(entry, "status");
    if (!size.moved() && !launches.moved() && !error.moved() && (status.empty() || status == "kept"))
      continue;
    const std::vector<JsonField> moved = list_or_nothing(entry, "limiters");
    const std::string limiter =
        moved.empty() ? "" : name(moved[0].at("limiter")) + " " + Figure(moved[0], "cycles").change();
    const auto brief = [&](const char* side) {
      const std::optional<double> value = error.amount(side);
      return value ? fmt::format("{:.2g}", *value) : "none";
    };
    const bool error_moved = error.amount("base") && error.amount("head") && error.moved();
    section.rows.push_back({label(entry) + Cells{launches.from_to()} + size.cells() +
                                Cells{launch_cycles.moved() ? launch_cycles.change() : "",
                                      error_moved ? brief("base") + " to " + brief("head") : "", limiter},
                            size.amount("change")});
    if (!timed) section.remarks = {"These are instructions, since there are no cycles to compare."};
  }
  limit_rows(section, most_rows);
  return section;
}

std::vector<Section> trace_sections(const JsonField& trace, size_t most_rows) {
  std::vector<Section> sections{findings_section(trace, most_rows, true),
                                findings_section(trace, most_rows, false), figures_section(trace)};
  sections.push_back(costs_section({"changes",
                                    "Launches added, removed or fused in",
                                    "",
                                    {{"", kWords}, {"base's kernels", kName}, {"head's kernels", kName}}},
                                   list_or_nothing(trace, "launch_changes"), most_rows,
                                   [](const JsonField& entry) {
                                     return Cells{name(entry.at("status")), name(entry.at("base_kernels")),
                                                  name(entry.at("head_kernels"))};
                                   }));
  sections.push_back(costs_section({"kernels", "Kernels that moved in", "", {{"kernel", kName}}},
                                   list_or_nothing(trace, "kernels"), most_rows,
                                   [](const JsonField& entry) { return Cells{name(entry.at("kernel"))}; }));
  sections.push_back(costs_section({"nodes", "Nodes that moved in", "", {{"node", kName}, {"", kWords}}},
                                   list_or_nothing(trace, "nodes"), most_rows, [](const JsonField& entry) {
                                     const std::string status = name(entry.at("status"));
                                     return Cells{name(entry.at("node")), status == "kept" ? "" : status};
                                   }));
  sections.push_back(limiters_section(trace));
  sections.push_back(lines_section(trace, most_rows));
  for (Section& section : sections) {
    section.subject = label_of(trace);
    section.is_detail = &section != &sections.front();
  }
  return sections;
}

using Facts = std::map<std::string, std::string>;

void add_facts(Facts& facts, const JsonField& result, const std::string& trace) {
  constexpr size_t kHashLetters = 12;
  const auto add = [&](const std::string& what, const JsonField& parent, std::string_view key,
                       size_t letters) {
    if (const std::string text = name_or_nothing(parent, key); !text.empty())
      facts[what] = text.substr(0, letters);
  };
  add("mode", result, "mode", SIZE_MAX);
  add("trace " + trace, result, "trace_sha256", kHashLetters);
  add("model file", result, "model_sha256", kHashLetters);
  for (const JsonField& file : list_or_nothing(result, "kernel_files"))
    add("ELF " + name(file.at("name")), file, file.find("loaded_sha256") ? "loaded_sha256" : "sha256",
        kHashLetters);
  for (const auto& [what, text, is_hash] : read_provenance(result)) {
    if (!text.empty()) facts[what] = is_hash ? text.substr(0, kHashLetters) : text;
  }
}

Section provenance_section(const JsonField& root) {
  Facts base;
  Facts head;
  for (const JsonField& trace : root.at("traces").elements(1, kMostEntries)) {
    add_facts(base, trace.at("base"), label_of(trace));
    add_facts(head, trace.at("head"), label_of(trace));
  }
  Section section{"provenance", "Provenance", "", {{"", kName}, {"base", kName}, {"head", kName}}};
  for (const auto& [what, value] : head) base.emplace(what, "");
  size_t equal_elfs = 0;
  for (const auto& [what, value] : base) {
    if (what.starts_with("ELF ") && value == head[what]) {
      ++equal_elfs;
    } else {
      section.rows.push_back({{what, value, head[what]}});
    }
  }
  if (equal_elfs > 0)
    section.remarks.push_back(fmt::format("ELFs that are the same on both sides: {}.", equal_elfs));
  return section;
}

}  // namespace

Document present_comparison(const JsonField& root, size_t most_rows) {
  Document document;
  const std::string verdict = name(root.at("verdict"));
  const bool passed = root.at("passed").boolean();
  const bool head_fails =
      verdict == "regression" || verdict == "unproven" || verdict == "finding" || verdict == "wrong";
  document.sections = {mismatch_section(root),           sides_section(root),    traces_section(root),
                       commits_section(root, most_rows), evidence_section(root), never_run_section(root)};
  const std::optional<JsonField> checked = root.find("coherence_checked");
  const bool says_unchecked = passed && (checked ? !checked->boolean() : verdict == "untimed");
  document.title = fmt::format("{}: {}{}{}{}", passed ? "Passed" : "Failed", verdict,
                               passed || head_fails ? "" : ", but a commit on the way fails",
                               document.sections.front().rows.empty() ? "" : " (not like for like)",
                               says_unchecked ? " (coherence not checked)" : "");
  for (const JsonField& note : list_or_nothing(root, "notes")) document.summary.push_back(name(note));
  for (const JsonField& trace : root.at("traces").elements(1, kMostEntries)) {
    for (Section& section : trace_sections(trace, most_rows)) document.sections.push_back(std::move(section));
  }
  document.sections.push_back(provenance_section(root));
  document.sections.back().is_detail = true;
  std::erase_if(document.sections, [](const Section& section) { return section.rows.empty(); });
  for (Section& section : document.sections) drop_blank_columns(section);
  return document;
}

}  // namespace etsim::sim
