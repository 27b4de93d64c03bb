// --sample: of launches that do the same work, times the first few and lets one of those stand for the rest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "runtime/device.hpp"

namespace etsim::runtime {

// What can be told of a launch's work before it runs.
struct LaunchSignature {
  std::string kernel;
  std::vector<uint64_t> layout;    // each operand's type, shape, strides and offset within a cache line
  std::vector<uint64_t> steering;  // the hashes of its masks and indices
};

class Sampler {
 public:
  // The first occurrence alone would not do: it finds its code and shared inputs cold.
  static constexpr unsigned kTimedOccurrences = 2;

  // For each launch, in order. The other two are about this launch.
  bool must_time(const LaunchSignature& signature);

  // A timed launch of its kind that executed as many instructions; null if it must be timed after all.
  const LaunchReport* find_stand_in(uint64_t untimed_instructions) const;

  // A kernel that polls executes fewer instructions untimed, so that count is kept too where it is known.
  void add_timed(const LaunchReport& report, std::optional<uint64_t> untimed_instructions);

 private:
  struct StandIn {
    LaunchReport report;
    uint64_t untimed_instructions;
  };
  using Shape = std::pair<std::string, std::vector<uint64_t>>;

  // By the launch before as well, which tells apart the places in a layer where one shape recurs: they
  // find the caches and DRAM in different states, and differ by as much as a tenth.
  std::map<std::tuple<Shape, Shape, std::vector<uint64_t>>, std::vector<StandIn>> kinds_;
  Shape previous_;
  std::vector<StandIn>* kind_ = nullptr;
};

}  // namespace etsim::runtime
