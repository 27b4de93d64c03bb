// Whether two results can be compared, and what the second is beside the first.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sim/options/options.hpp"
#include "sim/result/result.hpp"

namespace etsim::sim {

// From the best to the worst. Those from `regression` on fail a comparison.
enum class Verdict : uint8_t { untimed, same, faster, fixed, slower, regression, unproven, finding, wrong };

std::string_view name_of(Verdict verdict);
inline bool fails(Verdict verdict) { return verdict >= Verdict::regression; }

Verdict judge(const Result& base, const Result& head, const Options& options);

// A run that went wrong has stopped early, so its cycles say nothing.
inline bool have_comparable_cycles(const Result& base, const Result& head) {
  return base.timed() && head.timed() && !base.wrong && !head.wrong;
}

struct SortedFindings {
  std::vector<Finding> known;
  std::vector<Finding> fresh;
};

// Those of `result`. They count by kind, kernel, place and function, since an edit moves their lines and
// addresses.
SortedFindings sort_findings(const Result& earlier, const Result& result);

// The head's results whose error is beyond rounding, and orders of magnitude above the base's.
std::vector<Finding> lost_precision(const Result& base, const Result& head);

// What makes a head wrong although its own result passed.
std::vector<Finding> hidden_mistakes(const Result& base, const Result& head, const Options& options);

// Why the head's cycles or results cannot be set against the base's, if they cannot.
std::vector<Finding> doubts(const Result& base, const Result& head, const Options& options);

// False where they would look like a gain that nothing proves.
bool shows_figures(const Result& base, const Result& head, const Options& options);

// Each way in which more than the kernels differs.
std::vector<std::string> mismatches(const Result& base, const Result& head);

}  // namespace etsim::sim
