#include "sim/compare/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/json/serialize.hpp>
#include <cmath>
#include <map>
#include <set>

#include "sim/compare/agreement.hpp"
#include "sim/compare/resolution.hpp"
#include "sim/text/printable.hpp"

namespace etsim::sim {
namespace json = boost::json;
namespace {

std::string text_of(const json::value* value) {
  if (value == nullptr) return "none";
  if (value->is_double()) return fmt::format("{}", value->get_double());  // so that 0.0 is 0
  return printable(value->is_string() ? std::string(value->get_string()) : json::serialize(*value));
}

const json::value* simulator_of(const Result& result) {
  const json::value* const provenance = result.origin.if_contains("provenance");
  return provenance != nullptr && provenance->is_object()
             ? provenance->get_object().if_contains("simulator_sha256")
             : nullptr;
}

bool perplexity_is_wrong(const Result& base, const Result& head, const Options& options) {
  if (head.perplexities.size() < base.perplexities.size()) return true;
  for (size_t i = 0; i < head.perplexities.size(); ++i) {
    const double before = i < base.perplexities.size() ? base.perplexities[i] : INFINITY;
    if (!std::isfinite(head.perplexities[i]) ||
        head.perplexities[i] > before * (1 + options.perplexity_threshold / 100)) {
      return true;
    }
  }
  return false;
}

// Harts, shires and addresses move with an edit. The name of a tensor or a symbol is in quotes.
std::string without_numbers(const std::string& text) {
  if (text.ends_with('\'')) return text;
  std::string words = text.substr(0, text.find("0x"));
  std::erase_if(words, [](char letter) { return letter >= '0' && letter <= '9'; });
  return words;
}

// Older results have none.
std::string functions_of(const Finding& finding) {
  if (!finding.party || finding.party->function.empty()) return "";
  return finding.party->function + '\n' + (finding.other ? finding.other->function : "");
}

Verdict judge_cycles(const Result& base, const Result& head, const Options& options) {
  if (base.wrong) return Verdict::fixed;
  if (!have_comparable_cycles(base, head)) return Verdict::untimed;
  if (!options.threshold) {
    const ResolvedChange resolved = resolve_change(base, head);
    if (std::abs(resolved.change) <= resolved.spread) return Verdict::same;
    return resolved.change < 0 ? Verdict::faster : Verdict::regression;
  }
  const int64_t change = head.total.cycles - base.total.cycles + change_in_host_cycles(base, head);
  if (change <= 0) return change == 0 ? Verdict::same : Verdict::faster;
  const bool past =
      100.0 * static_cast<double>(change) / static_cast<double>(base.total.cycles) > *options.threshold;
  return past ? Verdict::regression : Verdict::slower;
}

// A head that takes longer on the card itself fails anyway.
bool is_unproven(const Result& base, const Result& head, const Options& options) {
  return !options.allow_mismatch && !doubts(base, head, options).empty() &&
         (head.total.cycles <= base.total.cycles || !fails(judge_cycles(base, head, options)));
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::array kNames{"untimed",    "same",     "faster",  "fixed", "slower",
                              "regression", "unproven", "finding", "wrong"};
  return kNames.at(static_cast<size_t>(verdict));
}

Verdict judge(const Result& base, const Result& head, const Options& options) {
  if (head.wrong || !hidden_mistakes(base, head, options).empty()) return Verdict::wrong;
  if (!sort_findings(base, head).fresh.empty()) return Verdict::finding;
  return is_unproven(base, head, options) ? Verdict::unproven : judge_cycles(base, head, options);
}

SortedFindings sort_findings(const Result& earlier, const Result& result) {
  const auto has_functions = [](const Result& side) {
    return std::ranges::any_of(side.findings,
                               [](const auto& finding) { return !functions_of(finding).empty(); });
  };
  // A finding names the tensor of its first launch, and a program's fusions change which that is.
  const bool of_program = text_of(result.origin.if_contains("kernels")) == "program";
  const auto identity = [&, by_function =
                                has_functions(earlier) && has_functions(result)](const Finding& finding) {
    const bool is_any_tensor = of_program && finding.place.starts_with("tensor '");
    // The first clause of the cure tells, say, a missing flush from a missing evict.
    const std::string cure = finding.missing.substr(0, finding.missing.find_first_of(",("));
    return std::array{finding.kind, finding.kernel,
                      without_numbers(is_any_tensor ? "the allocation at 0x" : finding.place),
                      without_numbers(cure), by_function ? functions_of(finding) : ""};
  };
  std::map<std::array<std::string, 5>, int64_t> allowed;
  for (const Finding& finding : earlier.findings) ++allowed[identity(finding)];
  SortedFindings sorted;
  for (const Finding& finding : result.findings) {
    (--allowed[identity(finding)] < 0 ? sorted.fresh : sorted.known).push_back(finding);
  }
  return sorted;
}

std::vector<Finding> lost_precision(const Result& base, const Result& head) {
  constexpr double kGrowth = 100;
  std::map<std::string_view, double> errors_before;  // by node, since the sides may fuse differently
  for (const Result::Precision& result : base.precisions) {
    for (const std::string& node : result.nodes)
      errors_before[node] = std::max(errors_before[node], result.error);
  }
  std::vector<Finding> found;
  std::set<std::string_view> kernels;
  for (const Result::Precision& result : head.precisions) {
    std::optional<double> before;
    for (const std::string& node : result.nodes) {
      if (errors_before.contains(node)) before = std::max(before.value_or(0), errors_before.at(node));
    }
    if (!before || result.error <= std::max(kGrowth * *before, result.rounding_error)) continue;
    if (!kernels.insert(result.kernel).second) continue;
    found.push_back(
        {"lost-precision", result.kernel, result.launch,
         fmt::format(
             "the error of '{}' grew from {:.2g} to {:.2g}; if that is meant, pass --allow-lower-precision",
             result.nodes.back(), *before, result.error)});
  }
  return found;
}

std::vector<Finding> hidden_mistakes(const Result& base, const Result& head, const Options& options) {
  if (head.wrong) return {};
  std::vector<Finding> found;
  if (!options.allow_lower_precision) found = lost_precision(base, head);
  if (const auto& wrong = agreement_of(base, head, options.allow_lower_precision).wrong)
    found.push_back(*wrong);
  if (perplexity_is_wrong(base, head, options)) {
    found.push_back({"perplexity", "", "", "it is missing, is NaN, or has risen past its threshold"});
  }
  if (head.placement_failure) found.push_back({"wrong-elsewhere", "", "", *head.placement_failure});
  return found;
}

std::vector<Finding> doubts(const Result& base, const Result& head, const Options& options) {
  const Agreement& agreement = agreement_of(base, head, options.allow_lower_precision);
  std::vector<Finding> found;
  if (const auto off_card = work_off_the_card(base, head, agreement)) found.push_back(*off_card);
  if (agreement.unproven) found.push_back(*agreement.unproven);
  return found;
}

bool shows_figures(const Result& base, const Result& head, const Options& options) {
  return !base.wrong && !head.wrong && !agreement_of(base, head, options.allow_lower_precision).wrong &&
         !is_unproven(base, head, options);
}

std::vector<std::string> mismatches(const Result& base, const Result& head) {
  std::vector<std::string> found;
  const auto expect_equal = [&](std::string_view what, const json::value* one, const json::value* other) {
    if (text_of(one) != text_of(other)) {
      found.push_back(fmt::format("{}: {:.40} against {:.40}", what, text_of(one), text_of(other)));
    }
  };
  const auto expect_field = [&](std::string_view what, const char* key) {
    expect_equal(what, base.origin.if_contains(key), head.origin.if_contains(key));
  };
  // Results from before there were hashes are told apart by what they do have.
  if (simulator_of(base) != nullptr && simulator_of(head) != nullptr) {
    expect_equal("the simulator", simulator_of(base), simulator_of(head));
  }
  for (const auto& [key, value] : base.config) {
    if (head.config.contains(key))
      expect_equal(fmt::format("the configuration's {}", std::string_view(key)), &value,
                   &head.config.at(key));
  }
  if (base.mode != head.mode) found.push_back(fmt::format("the mode: {} against {}", base.mode, head.mode));
  expect_field("the kind of result", "format");
  expect_field("the trace", "trace");
  if (base.origin.contains("trace_sha256") && head.origin.contains("trace_sha256")) {
    expect_field("the trace's file", "trace_sha256");
  }
  expect_field("the model file", "model_sha256");
  expect_field("the seed", "seed");
  expect_field("the layers", "layers");
  expect_field("the launches chosen", "only");
  if (base.interrupted || head.interrupted) found.emplace_back("a program was interrupted");
  expect_field("the shires", "shires");
  expect_field("the minions", "minions");
  return found;
}

}  // namespace etsim::sim
