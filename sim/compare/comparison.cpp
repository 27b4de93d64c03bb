#include "sim/compare/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json/array.hpp>
#include <boost/json/value.hpp>
#include <cmath>
#include <set>
#include <stdexcept>

#include "sim/compare/agreement.hpp"
#include "sim/compare/difference.hpp"
#include "sim/compare/verdict.hpp"
#include "sim/result/result_file.hpp"

namespace etsim::sim {
namespace json = boost::json;
namespace {

// The verdict and the geometric mean over several traces.
class Suite {
 public:
  Verdict add(const Result& base, const Result& head, const Options& options) {
    const Verdict verdict = judge(base, head, options);
    worst_ = std::max(worst_, verdict);
    ++traces_;
    if (have_comparable_cycles(base, head) && shows_figures(base, head, options) && base.total.cycles > 0 &&
        head.total.cycles > 0) {
      const bool are_priced = base.host_cycles && head.host_cycles && *base.host_cycles != *head.host_cycles;
      const auto cycles = [&](const Result& side) {
        return static_cast<double>(side.total.cycles) + (are_priced ? *side.host_cycles : 0);
      };
      logarithms_.push_back(std::log(cycles(head) / cycles(base)));
    }
    return verdict;
  }

  // Of the head's cycles over the base's. A mean of only some traces would flatter.
  std::optional<double> ratio() const {
    if (traces_ == 0 || logarithms_.size() != traces_) return std::nullopt;
    double sum = 0;
    for (const double logarithm : logarithms_) sum += logarithm;
    return std::exp(sum / static_cast<double>(traces_));
  }

  Verdict verdict() const {
    return worst_ == Verdict::slower && ratio().value_or(1) < 1 ? Verdict::faster : worst_;
  }

  void add_to(json::object& fields) const {
    fields["verdict"] = name_of(verdict());
    if (const std::optional<double> mean = ratio()) {
      fields["geometric_mean"] = {{"percent", 100 * (*mean - 1)}, {"speedup", 1 / *mean}};
    }
  }

 private:
  Verdict worst_ = Verdict::untimed;
  size_t traces_ = 0;
  std::vector<double> logarithms_;
};

// Of those that the head's build has changed or added. A run that went wrong may have stopped before them.
json::array kernels_never_run(const Side& base, const Side& head) {
  std::string ran;
  for (const Result& result : head.results) {
    if (result.wrong) return {};
    std::set<std::string> launched;
    for (const Result::Launch& launch : result.launches) launched.insert(launch.kernel);
    for (const auto& [kernel, hashes] : result.loaded_hashes) ran += launched.contains(kernel) ? hashes : "";
  }
  std::set<std::string> names;
  for (const auto& kernel : head.built_kernels) {
    if (std::ranges::count(base.built_kernels, kernel) == 0 && ran.find(kernel.second) == std::string::npos)
      names.insert(kernel.first);
  }
  return json::array(names.begin(), names.end());
}

// Each commit is set against the last one before it that ran and was right.
class Walk {
 public:
  Walk(const std::vector<Side>& steps, size_t traces, const Options& options)
      : options_(options), first_(traces), last_(traces) {
    for (const Side& step : steps) commits_.push_back(take(step));
    add_shares();
  }

  const json::array& commits() const { return commits_; }
  bool found_mistake() const { return found_mistake_; }
  bool lacks_a_step() const { return lacks_a_step_; }

 private:
  struct Good {
    const Result* result = nullptr;
    size_t step = 0;
  };

  json::object take(const Side& step) {
    json::object fields = step.identity;
    fields.erase("stack");
    if (step.failure) {
      lacks_a_step_ = true;
      fields.insert({{"verdict", "failed"}, {"failure", *step.failure}, {"traces", json::array()}});
      return fields;
    }
    Suite suite;
    json::array traces;
    for (size_t i = 0; i < last_.size(); ++i)
      traces.push_back(take(step.results[i], first_[i], last_[i], suite));
    if (commits_.empty()) {
      fields["verdict"] = "start";
    } else {
      suite.add_to(fields);
      found_mistake_ = found_mistake_ || suite.verdict() >= Verdict::unproven;
    }
    if (previous_ != nullptr) fields["kernels_never_run"] = kernels_never_run(*previous_, step);
    previous_ = &step;
    fields["traces"] = std::move(traces);
    return fields;
  }

  json::object take(const Result& result, Good& first, Good& last, Suite& suite) {
    const size_t step = commits_.size();
    json::object fields{{"trace", result.name}};
    Result nothing_right;
    nothing_right.wrong = true;
    nothing_right.findings = result.findings;
    const Result& before = last.result != nullptr ? *last.result : nothing_right;
    const Verdict verdict = suite.add(before, result, options_);
    fields["verdict"] = step == 0 && verdict != Verdict::wrong ? "start" : name_of(verdict);
    if (!result.label.empty()) fields["label"] = result.label;
    if (verdict >= Verdict::unproven) fields["cause"] = cause_of(before, result);
    if (verdict == Verdict::wrong || verdict == Verdict::unproven) return fields;
    if (have_comparable_cycles(before, result)) {
      fields["cycles"] = change_json(before.total.cycles, result.total.cycles);
      fields["commits_covered"] = step - last.step;
    } else if (result.timed()) {
      fields["cycles"] = json::object{{"head", result.total.cycles}};
    }
    last = {&result, step};
    if (first.result == nullptr) first = last;
    return fields;
  }

  // A new finding of the checker's is the likely cause of a wrong result, so both are given.
  std::string cause_of(const Result& before, const Result& result) const {
    const auto is_fatal = [](const Finding& finding) { return finding.missing.empty(); };
    std::vector<Finding> found = hidden_mistakes(before, result, options_);
    std::ranges::copy_if(result.findings, std::back_inserter(found), is_fatal);
    found.resize(std::min<size_t>(found.size(), 1));
    const std::vector<Finding> fresh = sort_findings(before, result).fresh;
    if (const auto checked = std::ranges::find_if_not(fresh, is_fatal); checked != fresh.end())
      found.push_back(*checked);
    if (found.empty()) found = doubts(before, result, options_);
    std::vector<std::string> parts;
    parts.reserve(found.size());
    for (const Finding& finding : found) {
      const std::string lines = finding.party ? finding.party->lines() : "";
      parts.push_back(
          fmt::format("{}{}: {}", finding.kind, lines.empty() ? "" : " at " + lines, finding.message));
    }
    return fmt::format("{}", fmt::join(parts, ". "));
  }

  // The changes add up to the whole, and so the shares to 100.
  void add_shares() {
    for (json::value& commit : commits_) {
      json::array& traces = commit.at("traces").as_array();
      for (size_t i = 0; i < traces.size(); ++i) {
        json::object& trace = traces[i].as_object();
        if (!trace.contains("commits_covered")) continue;
        const int64_t whole = last_[i].result->total.cycles - first_[i].result->total.cycles;
        const int64_t part = trace.at("cycles").at("change").as_int64();
        if (whole != 0)
          trace["share_percent"] =
              part == 0 ? 0 : 100.0 * static_cast<double>(part) / static_cast<double>(whole);
      }
    }
  }

  const Options& options_;
  std::vector<Good> first_;
  std::vector<Good> last_;
  json::array commits_;
  const Side* previous_ = nullptr;
  bool found_mistake_ = false;
  bool lacks_a_step_ = false;
};

void add_once(std::vector<std::string>& list, const std::string& entry) {
  if (std::ranges::count(list, entry) == 0) list.push_back(entry);
}

void add_notes(std::vector<std::string>& notes, const Result& base, const Result& head,
               const Options& options) {
  const auto note = [&](bool applies, const char* text) {
    if (applies) add_once(notes, text);
  };
  note(judge(base, head, options) == Verdict::same && base.total.cycles != head.total.cycles,
       "A change in cycles is within the spread that moving code or buffers causes, so it is neither a gain "
       "nor a regression.");
  for (const auto& [side, result] : {std::pair{"Base", &base}, {"Head", &head}}) {
    for (const std::string& error : result->known_errors) add_once(notes, fmt::format("{}: {}", side, error));
  }
  note(options.allow_lower_precision && !lost_precision(base, head).empty(),
       "The head's error has grown by orders of magnitude, which --allow-lower-precision accepts.");
  note(!head.timed(),
       "Coherence was not checked: an untimed run has no caches, so it hides a missing flush or evict.");
  note(head.timed() && !head.checked, "Coherence was not checked: the head ran without --check.");
  note(head.checked && head.mode == "sampled", "Coherence was checked only in the timed launches.");
  note(!base.origin.contains("provenance") || !head.origin.contains("provenance"),
       "A result has no provenance, so nothing shows that both came from one simulator and one trace file.");
  const Agreement& agreement = agreement_of(base, head, options.allow_lower_precision);
  const auto unjudged = static_cast<size_t>(count_evidence(head, agreement).at("none").as_int64());
  const bool lacks_evidence = !head.wrong && !agreement.wrong && !agreement.unproven && unjudged > 0;
  note(lacks_evidence && unjudged == head.launches.size() && !head.perplexity(),
       "A result of the head was not validated against the host, so nothing here shows that it is right.");
  note(lacks_evidence && unjudged == head.launches.size() && head.perplexity(),
       "A program's launches were not validated against the host; only its perplexity shows that they are "
       "right.");
  note(lacks_evidence && unjudged < head.launches.size(),
       "Nothing shows that some launches of the head are right; see the evidence.");
  note(agreement.different_input && !agreement.unproven,
       "The sides' inputs differ in places, but their results agree.");
  note(change_in_host_cycles(base, head) != 0,
       "The host's copies and waits have changed too. The verdict and the mean count them.");
  note(!head.cpu_fallbacks.empty(), "Some operations ran on the CPU, whose time is not simulated.");
  note(base.checked != head.checked, "Only one side ran with --check.");
  note(have_comparable_cycles(base, head) && !(base.profiled && head.profiled),
       "Stall causes need --profile on both sides.");
  note(base.mode == "sampled" || head.mode == "sampled",
       "Sampled cycles are estimates, and stall causes cover only the timed launches.");
  note(base.wrong || head.wrong,
       "A run stops at its first wrong launch, so the cycles of one that went wrong are not compared.");
  const json::value* const layers = head.origin.if_contains("layers");
  const json::value* const all_layers = head.origin.if_contains("layers_in_trace");
  note(layers != nullptr && all_layers != nullptr && *layers != *all_layers,
       "Only some of a trace's layers ran, so its tokens/s are not the model's.");
}

}  // namespace

Comparison compare(const Sides& sides, const Options& options) {
  std::vector<std::string> unlike;
  std::vector<std::string> notes = sides.notes;
  Suite suite;
  json::array traces;
  for (size_t i = 0; i < sides.head.results.size(); ++i) {
    const Result& base = sides.base.results[i];
    const Result& head = sides.head.results[i];
    for (const std::string& mismatch : mismatches(base, head)) add_once(unlike, mismatch);
    add_notes(notes, base, head, options);
    suite.add(base, head, options);
    traces.push_back(difference(base, head, options));
  }
  if (!unlike.empty() && !options.allow_mismatch) {
    throw std::invalid_argument(fmt::format(
        "the results differ in more than their kernels; --allow-mismatch compares them anyway\n  {}",
        fmt::join(unlike, "\n  ")));
  }

  for (size_t i = 0; options.allow_mismatch && i < sides.head.results.size(); ++i) {
    for (const Finding& doubt : doubts(sides.base.results[i], sides.head.results[i], options))
      add_once(unlike, doubt.message);
  }

  const Walk walk(sides.steps, traces.size(), options);
  Comparison comparison{
      {{"format", kComparisonFormat}, {"version", kResultVersion}, {"etsim", ETSIM_VERSION}}};
  if (walk.lacks_a_step()) comparison.status = kBadInput;
  if (fails(suite.verdict()) || walk.found_mistake()) comparison.status = kFinding;
  json::object& fields = comparison.fields;
  fields["passed"] = comparison.status == kFine;
  suite.add_to(fields);
  fields["coherence_checked"] = std::ranges::all_of(sides.head.results, &Result::checked);
  fields["threshold_percent"] = options.threshold ? json::value(*options.threshold) : json::value();
  fields["perplexity_threshold_percent"] = options.perplexity_threshold;
  fields["base"] = sides.base.identity;
  fields["head"] = sides.head.identity;
  fields["mismatches"] = json::array(unlike.begin(), unlike.end());
  fields["kernels_never_run"] = kernels_never_run(sides.base, sides.head);
  fields["notes"] = json::array(notes.begin(), notes.end());
  fields["traces"] = std::move(traces);
  if (options.each) fields["commits"] = walk.commits();
  return comparison;
}

}  // namespace etsim::sim
