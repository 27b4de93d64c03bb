#include "runtime/vulkan/search.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <optional>

#include "runtime/reference/comparison.hpp"

namespace etsim::runtime::vulkan {
namespace {

using kernels::vulkan::Job;
using kernels::vulkan::Operand;
using kernels::vulkan::Range;
using kernels::vulkan::Variant;
using Bytes = std::vector<std::byte>;

constexpr int kRuns = 3;
constexpr double kHopeless = 1.5;  // times the best so far, after which a variant gets no further run
constexpr double kNever = std::numeric_limits<double>::infinity();

// One result's own bytes.
class Output {
 public:
  Output(const Job& job, const Operand& operand) : job_(job), operand_(operand), original_(read()) {
    const Range window = operand.window(job.items);
    const bool is_read = std::ranges::any_of(job.operands, [&](const Operand& other) {
      return !other.written && other.window(job.items).overlaps(window);
    });
    // NaNs, so that an element which a variant leaves out cannot pass.
    start_ = is_read ? original_ : Bytes(original_.size(), std::byte{0xff});
  }

  void prepare() const { write(start_); }
  void restore() const { write(original_); }
  void expect_this() { expected_ = read(); }

  bool is_as_expected() const {
    const Tolerance tolerance{job_.row_work ? Tolerance::Kind::arithmetic : Tolerance::Kind::bits,
                              kFloatNmseLimit / 100};
    return !compare(operand_.tensor.type, expected_, read(), tolerance).mismatch;
  }

 private:
  Bytes read() const {
    Bytes bytes;
    operand_.for_each_run(job_.items, [&](const Range& run) {
      bytes.insert(bytes.end(), reinterpret_cast<const std::byte*>(run.begin),
                   reinterpret_cast<const std::byte*>(run.end));
    });
    return bytes;
  }

  void write(const Bytes& bytes) const {
    const std::byte* next = bytes.data();
    operand_.for_each_run(job_.items, [&](const Range& run) {
      std::memcpy(reinterpret_cast<void*>(run.begin), next, run.size());
      next += run.size();
    });
  }

  const Job& job_;
  const Operand& operand_;
  Bytes original_;
  Bytes start_;
  Bytes expected_;
};

class Trials {
 public:
  Trials(const Job& job, const RunVariant& run) : run_(run) {
    for (const Operand& operand : job.operands) {
      if (operand.written && operand.tensor.present()) outputs_.emplace_back(job, operand);
    }
  }
  Trials(const Trials&) = delete;
  Trials& operator=(const Trials&) = delete;

  ~Trials() {
    for (const Output& output : outputs_) output.restore();
  }

  double set_standard(const Variant& variant) {
    double seconds = kNever;
    for (int i = 0; i < kRuns; ++i) seconds = std::min(seconds, run_once(variant));
    for (Output& output : outputs_) output.expect_this();
    return seconds;
  }

  // Nothing if the variant is wrong.
  std::optional<double> seconds_of(const Variant& variant, double best) const {
    double seconds = kNever;
    for (int i = 0; i < kRuns; ++i) {
      seconds = std::min(seconds, run_once(variant));
      if (!std::ranges::all_of(outputs_, &Output::is_as_expected)) return std::nullopt;
      if (seconds > kHopeless * best) break;
    }
    return seconds;
  }

 private:
  double run_once(const Variant& variant) const {
    for (const Output& output : outputs_) output.prepare();
    return run_(variant);
  }

  const RunVariant& run_;
  std::vector<Output> outputs_;
};

}  // namespace

Search search(const Job& job, const Variant& usual, std::span<const Variant> candidates,
              const RunVariant& run) {
  Trials trials(job, run);
  Search found{usual, {}};
  double best = trials.set_standard(usual);
  for (const Variant& candidate : candidates) {
    const std::optional<double> seconds = trials.seconds_of(candidate, best);
    if (!seconds) {
      found.rejected.push_back(candidate);
    } else if (*seconds < best) {
      best = *seconds;
      found.fastest = candidate;
    }
  }
  return found;
}

}  // namespace etsim::runtime::vulkan
