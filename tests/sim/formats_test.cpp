// Q4_0 and SCALE from a trace to a verdict, and what the planner makes of the configured chip.
#include "kernels/product_arguments.hpp"
#include "runtime/plan/plan.hpp"
#include "tests/sim/comparing.hpp"
#include "tests/support/graph_builder.hpp"

namespace etsim::test {
namespace {

class Formats : public ComparingTest {};

TEST_F(Formats, Q4AndScaleAgreeOnChipHostAndVulkanWithEveryKernelSet) {
  const std::string trace =
      write_file(scratch("t.json"), R"({"format": "etsim-trace", "version": 1, "name": "t", "graph": [
      {"name": "w", "type": "q4_0", "shape": [64, 48], "fill": {"kind": "random", "deviation": 0.1}},
      {"name": "i", "type": "I32", "shape": [5], "fill": {"kind": "sequence", "step": 7}},
      {"name": "x", "op": "GET_ROWS", "sources": ["w", "i"], "shape": [64, 5]},
      {"name": "y", "op": "SCALE", "sources": ["x"], "scale": 8, "bias": -0.5},
      {"name": "z", "op": "MUL_MAT", "sources": ["w", "y"], "is_output": true}]})");
  for (const std::string kernels : {"generic", "fused", "resident"}) {
    const Outcome outcome = etsim(
        {"run", trace, "--kernels", kernels, "--check", "--reference=simd,vulkan", "--set=chip.shires=2"});
    ASSERT_EQ(outcome.status, 0) << outcome.errors;
    EXPECT_LT(outcome.at<double>("/validation/worst_error"), 1e-12);
    EXPECT_EQ(outcome.list("launches").size(), kernels == "resident" ? 1 : 3);
  }
}

TEST_F(Formats, AListOfOperationsGivesGgmlsNumbersForBoth) {
  const std::string list =
      write_file(scratch("ops.txt"),
                 "32 0 64 2 1 1 2 1073741824 1065353216 1 0 64 2 1 1 4 256 512 512 scale\n"
                 "29 0 16 1 1 1 0 2 2 64 16 1 1 18 36 576 576 0 64 1 1 1 4 256 256 256 product\n");
  const Outcome outcome = etsim({"run", list, "--set=chip.shires=1"});
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  EXPECT_EQ(outcome.text("/launches/0/kernel"), "scale");
  EXPECT_EQ(outcome.text("/launches/1/kernel"), "mul_mat_nibbles_split_k");
}

TEST(Planner, CutsAProductForTheConfiguredShires) {
  GraphBuilder builder;
  builder.node("MUL_MAT", {builder.tensor({256, 512, 1, 1}), builder.tensor({256, 64, 1, 1})},
               builder.tensor({512, 64, 1, 1}));
  const auto blocks = [&](uint32_t shires) {
    const Bytes bytes = plan(builder.graph, runtime::Optimisations{.f32_engine = true}, chip_of(shires))
                            .at(0)
                            .arguments([](runtime::TensorId) { return 0; });
    kernels::ProductArguments arguments{};
    std::memcpy(&arguments, bytes.data(), sizeof arguments);
    return arguments.blocks;
  };
  EXPECT_EQ(blocks(32), 32);
  EXPECT_LE(blocks(2), 4);
}

}  // namespace
}  // namespace etsim::test
