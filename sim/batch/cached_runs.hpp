// Takes runs' results from the cache, simulates those that it lacks, and counts both.
#pragma once

#include <boost/json/value.hpp>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "sim/batch/runs.hpp"

namespace etsim::sim {

class CachedRuns {
 public:
  using Simulate = std::function<Failures(const std::vector<Run>& missing)>;

  // `keeps_profiles`: someone will read the source lines in them.
  CachedRuns(const Cache& cache, bool afresh, bool keeps_profiles, Simulate simulate)
      : cache_(cache), afresh_(afresh), keeps_profiles_(keeps_profiles), simulate_(std::move(simulate)) {}

  // ELFs that load the same bytes share a result. Where that quotes other symbols or source lines than a
  // run's own, the run gets a key and a result to itself.
  void complete(std::span<Run> runs);

  // These take a run that has been completed.
  std::optional<std::string> failure(const Run& run) const;
  boost::json::value result(const Run& run) const;  // with its own ELFs in `kernel_files`

  void print_counts(size_t programs = 0) const;

 private:
  void simulate_missing(std::span<const Run> runs);
  void show_prints(const Run& run);
  bool quotes_other_names(const Run& run, bool shows_lines) const;

  const Cache& cache_;
  bool afresh_;
  bool keeps_profiles_;
  Simulate simulate_;
  std::set<std::string> keys_;
  std::set<std::multiset<std::string>> shown_prints_;
  size_t attempted_ = 0;
  Failures failures_;
};

}  // namespace etsim::sim
