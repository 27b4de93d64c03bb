// Seeded graphs on a small chip, where the executor checks every launch against the host.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>

#include "tests/support/graph_builder.hpp"

namespace etsim::test {

struct BothWays {
  GraphRun off;
  GraphRun on;
};

// A graph to build, and a chip of three shires that runs it on each of their masks in turn.
class Trial : public GraphBuilder {
 public:
  Trial(runtime::Device& device, uint32_t number) : GraphBuilder(number), seed(number), device_(device) {}

  GraphRun run(const runtime::Optimisations& optimisations = {}) const {
    RunOptions options;
    options.optimisations = optimisations;
    options.shire_mask = seed % 7 + 1;
    options.max_cycles = 20'000'000;
    GraphRun result = run_graph(device_, *this, options);
    EXPECT_EQ(result.failure(), "");
    for (const runtime::LaunchRecord& launch : result.launches) EXPECT_TRUE(launch.validated);
    return result;
  }

  BothWays run_both_ways(const runtime::Optimisations& on, const runtime::Optimisations& off = {}) const {
    return {run(off), run(on)};
  }

  uint32_t seed;

 private:
  runtime::Device& device_;
};

inline void for_each_seed(uint32_t seeds, const std::function<void(Trial&)>& body) {
  runtime::Device device(chip_of(3));
  for (uint32_t seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE(seed);
    Trial trial(device, seed);
    body(trial);
  }
}

}  // namespace etsim::test
