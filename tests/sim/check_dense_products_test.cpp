// The dense products make none of the mistakes that the checker finds.
#include <gtest/gtest.h>

#include "sim/check/checker.hpp"
#include "tests/kernels/random_products.hpp"

namespace etsim::test {
namespace {

TEST(CheckDenseProducts, EachIsCleanOnRandomShapes) {
  runtime::Device device(chip_of(2));
  for (const DenseKernel& kernel : kDenseKernels) {
    for (uint32_t seed = 100; seed < 112; ++seed) {
      SCOPED_TRACE(testing::Message() << kernel << ", seed " << seed);
      GraphBuilder builder(seed);
      add_random_product(builder, kernel, seed);
      sim::check::Checker checker;
      RunOptions options;
      options.optimisations = kernel.optimisations;
      options.shire_mask = seed % 3 + 1;
      options.watcher = &checker;
      const GraphRun run = run_graph(device, builder, options);
      EXPECT_EQ(run.failure(), "");
      EXPECT_EQ(run.launches.at(0).kernel, kernel.name);
      for (const sim::Finding& finding : checker.findings()) ADD_FAILURE() << describe(finding);
    }
  }
}

}  // namespace
}  // namespace etsim::test
