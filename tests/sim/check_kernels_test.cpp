// Our own kernels make none of the mistakes that the checker finds.
#include <gtest/gtest.h>

#include "sim/check/checker.hpp"
#include "tests/kernels/random_nodes.hpp"
#include "tests/support/random_graph.hpp"

namespace etsim::test {
namespace {

void expect_clean(void (*add_to)(GraphBuilder&), uint32_t seeds) {
  runtime::Device device(chip_of(2));
  for (uint32_t seed = 0; seed < seeds; ++seed) {
    GraphBuilder builder(seed);
    add_to(builder);
    sim::check::Checker checker;
    RunOptions options;
    options.optimisations = runtime::find_kernel_set("fused").value();
    options.shire_mask = seed % 3 + 1;
    options.watcher = &checker;
    EXPECT_EQ(run_graph(device, builder, options).failure(), "") << "seed " << seed;
    for (const sim::Finding& finding : checker.findings())
      ADD_FAILURE() << "seed " << seed << ": " << describe(finding);
  }
}

TEST(CheckKernels, EachIsCleanOnRandomShapes) {
  for (const RandomNode& node : random_nodes()) {
    SCOPED_TRACE(node);
    expect_clean(node.add_to, 10);
  }
}

TEST(CheckKernels, TheFusionsAreCleanOnRandomGraphs) { expect_clean(add_random_graph, 20); }

}  // namespace
}  // namespace etsim::test
