// Whether two results can be compared, and what the second is beside the first.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sim/result/measurement.hpp"
#include "sim/options/batch_options.hpp"

namespace etsim::sim {

// From the best to the worst. Those from `regression` on fail a comparison.
enum class Verdict : uint8_t { untimed, same, faster, fixed, slower, regression, finding, wrong };

std::string_view name_of(Verdict verdict);
inline bool fails(Verdict verdict) { return verdict >= Verdict::regression; }

Verdict judge(const Measurement& base, const Measurement& head, const CompareOptions& options);

// A run that went wrong has stopped early, so its cycles say nothing.
inline bool have_comparable_cycles(const Measurement& base, const Measurement& head) {
  return base.timed() && head.timed() && !base.wrong && !head.wrong;
}

struct SortedFindings {
  std::vector<Measurement::Finding> known;
  std::vector<Measurement::Finding> fresh;
};

// Those of `result`. They count by kind, kernel, place and function, since an edit moves their lines and
// addresses.
SortedFindings sort_findings(const Measurement& earlier, const Measurement& result);

// The head's results whose error is beyond rounding, and orders of magnitude above the base's.
std::vector<Measurement::Finding> lost_precision(const Measurement& base, const Measurement& head);

// What makes a head wrong although its own result passed.
std::vector<Measurement::Finding> hidden_mistakes(const Measurement& base, const Measurement& head,
                                                  const CompareOptions& options);

// Each way in which more than the kernels differs.
std::vector<std::string> mismatches(const Measurement& base, const Measurement& head);

}  // namespace etsim::sim
