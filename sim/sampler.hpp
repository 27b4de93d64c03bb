// --sample: of launches that repeat, times the first few and lets the last of those stand for the rest.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "runtime/executor.hpp"

namespace etsim::sim {

class Sampler {
 public:
  // The first occurrence alone would not do: it finds its code and shared inputs cold.
  static constexpr unsigned kTimedOccurrences = 2;

  // To be asked once for each launch, in order.
  bool is_timed(const runtime::LaunchSignature& signature);

  // Gives each untimed launch the cycles and counters of the one that stands for it.
  void credit(std::span<runtime::LaunchRecord> records) const;

 private:
  struct History {
    unsigned timed = 0;
    size_t last_timed = 0;
  };

  // By the launch before as well, which tells apart the places in a layer where one shape recurs: they
  // find the caches and DRAM in different states, and differ by as much as a tenth.
  std::map<std::pair<runtime::LaunchSignature, runtime::LaunchSignature>, History> histories_;
  runtime::LaunchSignature previous_;
  std::vector<size_t> stand_ins_;  // for each launch; a timed one stands for itself
};

}  // namespace etsim::sim
