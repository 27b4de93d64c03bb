#include "sim/compare/verdict.hpp"

#include <fmt/core.h>

#include <array>
#include <boost/json/serialize.hpp>
#include <cmath>
#include <map>

#include "sim/printable.hpp"

namespace etsim::sim {
namespace json = boost::json;
namespace {

std::string text_of(const json::value* value) {
  if (value == nullptr) return "none";
  return printable(value->is_string() ? std::string(value->get_string()) : json::serialize(*value));
}

const json::value* simulator_of(const Measurement& result) {
  const json::value* const provenance = result.origin.if_contains("provenance");
  return provenance != nullptr && provenance->is_object()
             ? provenance->get_object().if_contains("simulator_sha256")
             : nullptr;
}

bool perplexity_is_wrong(const Measurement& base, const Measurement& head, const CompareOptions& options) {
  if (!head.perplexity) return base.perplexity.has_value();
  return !std::isfinite(*head.perplexity) ||
         (base.perplexity && *head.perplexity > *base.perplexity * (1 + options.perplexity_threshold / 100));
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::array kNames{"untimed", "same",       "faster",  "fixed",
                              "slower",  "regression", "finding", "wrong"};
  return kNames.at(static_cast<size_t>(verdict));
}

Verdict judge(const Measurement& base, const Measurement& head, const CompareOptions& options) {
  if (head.wrong || perplexity_is_wrong(base, head, options)) return Verdict::wrong;
  if (!sort_findings(base, head).fresh.empty()) return Verdict::finding;
  if (base.wrong) return Verdict::fixed;
  if (!have_comparable_cycles(base, head)) return Verdict::untimed;
  const int64_t change = head.total.cycles - base.total.cycles;
  if (change <= 0) return change == 0 ? Verdict::same : Verdict::faster;
  const bool past =
      100.0 * static_cast<double>(change) / static_cast<double>(base.total.cycles) > options.threshold;
  return past ? Verdict::regression : Verdict::slower;
}

SortedFindings sort_findings(const Measurement& earlier, const Measurement& result) {
  std::map<std::pair<std::string, std::string>, int64_t> allowed;
  for (const Measurement::Finding& finding : earlier.findings) ++allowed[{finding.kind, finding.kernel}];
  SortedFindings sorted;
  for (const Measurement::Finding& finding : result.findings) {
    (--allowed[{finding.kind, finding.kernel}] < 0 ? sorted.fresh : sorted.known).push_back(finding);
  }
  return sorted;
}

std::vector<std::string> mismatches(const Measurement& base, const Measurement& head) {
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
  expect_field("the shires", "shires");
  expect_field("the minions", "minions");
  return found;
}

}  // namespace etsim::sim
