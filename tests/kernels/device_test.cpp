// The device kernels on the simulated chip. The executor checks every launch against the host.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>

#include "runtime/comparison.hpp"
#include "tests/kernels/random_nodes.hpp"

namespace etsim::test {
namespace {

using runtime::Shape;
using runtime::TensorId;
using runtime::Type;
using testing::ElementsAre;

constexpr uint32_t kSeeds = 40;
constexpr uint32_t kShires = 3;

// Every mask of three shires in turn.
runtime::RunOptions options_for(uint32_t seed, const runtime::Optimisations& optimisations = {}) {
  runtime::RunOptions options;
  options.optimisations = optimisations;
  options.shire_mask = seed % 7 + 1;
  options.max_cycles = 20'000'000;
  return options;
}

class GenericKernel : public testing::TestWithParam<RandomNode> {};

TEST_P(GenericKernel, ValidatesOnRandomShapes) {
  runtime::Device device(chip_of(kShires));
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    GraphBuilder builder(seed);
    GetParam().add_to(builder);
    const GraphRun run = run_graph(device, builder, options_for(seed));
    ASSERT_THAT(run.kernels(), ElementsAre(GetParam().kernel));
    EXPECT_EQ(run.failure(), "") << "seed " << seed;
    EXPECT_TRUE(run.launches[0].validated) << "seed " << seed;
  }
}

INSTANTIATE_TEST_SUITE_P(Every, GenericKernel,
                         testing::ValuesIn(random_nodes().begin(), random_nodes().end()),
                         testing::PrintToStringParamName());

TEST(Q8Product, TakesAboutTwentyInstructionsABlockOnTheWholeChip) {
  constexpr int64_t kDepth = 2048;
  constexpr int64_t kRows = 4096;
  GraphBuilder builder;
  const TensorId row = builder.tensor({kDepth, 8, 1, 1}, Type::q8_0);
  // Overlapping rows keep the test's data small.
  const TensorId weights = builder.view(row, {kDepth, 64, kRows / 64, 1}, {34, 68, 102, 0});
  const TensorId column = builder.tensor({kDepth, 1, kRows / 64, 1});
  builder.node("MUL_MAT", {weights, column}, builder.tensor({64, 1, kRows / 64, 1}));
  runtime::Device device;
  const GraphRun run = run_graph(device, builder);
  ASSERT_EQ(run.failure(), "");
  EXPECT_LT(run.launches[0].device.instructions, 24 * kRows * kDepth / kernels::kQ8Weights);
}

struct Comparison {
  GraphRun unfused;
  GraphRun fused;
};

Comparison run_both_ways(runtime::Device& device, const GraphBuilder& builder,
                         const runtime::RunOptions& options) {
  runtime::RunOptions generic = options;
  generic.optimisations = {};
  Comparison runs{run_graph(device, builder, generic), run_graph(device, builder, options)};
  EXPECT_EQ(runs.unfused.failure(), "");
  EXPECT_EQ(runs.fused.failure(), "");
  return runs;
}

// Two harts add the squares up in another order, so the last bits may differ.
void expect_close_outputs(const Comparison& runs) {
  ASSERT_FALSE(runs.unfused.outputs.empty());
  for (const auto& [id, expected] : runs.unfused.outputs) {
    const auto comparison =
        runtime::compare(Type::f32, expected, runs.fused.outputs.at(id), {.nmse_limit = 1e-12});
    EXPECT_FALSE(comparison.mismatch) << comparison.mismatch->problem;
  }
}

TensorId output(GraphBuilder& builder, TensorId id) {
  builder.graph.tensors[id].is_output = true;
  return id;
}

// Each of the two nodes works in place or not, and the MUL takes its operands in either order.
void add_norm_mul(GraphBuilder& builder, TensorId x, bool may_overwrite_x) {
  const Shape shape = builder.graph.tensors[x].ne;
  const TensorId norm = may_overwrite_x && builder.toss() ? builder.alias(x) : builder.tensor(shape);
  builder.node("RMS_NORM", {x}, norm, runtime::NormParameters{});
  const TensorId weights = builder.scattered({shape[0], builder.toss() ? shape[1] : 1, 1, 1});
  const bool commutes = builder.graph.tensors[weights].ne == shape && builder.toss();
  const TensorId result = builder.toss() ? builder.alias(norm) : builder.tensor(shape);
  builder.node("MUL", commutes ? std::vector{weights, norm} : std::vector{norm, weights},
               output(builder, result));
}

TEST(NormMul, AgreesWithItsTwoNodes) {
  runtime::Device device(chip_of(kShires));
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    GraphBuilder builder(seed);
    add_norm_mul(builder,
                 builder.scattered({builder.pick(1, 150), builder.pick(1, 9), builder.pick(1, 3), 1}), true);
    const GraphRun run = run_graph(device, builder, options_for(seed));
    EXPECT_THAT(run.kernels(), ElementsAre("rms_norm_mul"));
    EXPECT_EQ(run.failure(), "");
  }
}

TEST(TwoHartNorm, AgreesWithOneHartAtAnyLengthAndAlignment) {
  runtime::Device device(chip_of(kShires));
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    GraphBuilder builder(seed);
    const int64_t length = seed % 4 == 0 ? 2048 : builder.pick(32, 700);
    add_norm_mul(builder, builder.scattered({length, 1, 1, 1}, Type::f32, true), true);
    const Comparison runs = run_both_ways(device, builder, options_for(seed, {.two_hart_norm = true}));
    EXPECT_THAT(runs.fused.kernels(), ElementsAre("rms_norm_mul_two_harts"));
    expect_close_outputs(runs);
    if (length == 2048) {
      EXPECT_LT(runs.fused.cycles(), runs.unfused.cycles());
    }
  }
}

TEST(AddNormFusion, AgreesWithTheUnfusedNodes) {
  runtime::Device device(chip_of(kShires));
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    GraphBuilder builder(seed);
    const bool two_harts = seed % 2 == 0;
    const Shape shape{seed % 5 == 0 ? 2048 : 16 * builder.pick(2, 20), two_harts ? 1 : builder.pick(1, 9), 1,
                      1};
    const std::array terms{builder.tensor(shape), builder.scattered(shape, Type::f32, true)};
    const TensorId sum = builder.toss() ? builder.alias(terms[0]) : builder.tensor(shape);
    builder.node("ADD", {terms[0], terms[1]}, sum);
    const bool keeps_sum = builder.toss();
    if (keeps_sum) output(builder, sum);
    add_norm_mul(builder, sum, !keeps_sum);

    const Comparison runs = run_both_ways(
        device, builder, options_for(seed, {.two_hart_norm = two_harts, .add_norm_fusion = true}));
    EXPECT_THAT(runs.unfused.kernels(), ElementsAre("element_map", "rms_norm_mul"));
    EXPECT_THAT(runs.fused.kernels(),
                ElementsAre(two_harts ? "add_rms_norm_mul_two_harts" : "add_rms_norm_mul"));
    expect_close_outputs(runs);
    EXPECT_LT(runs.fused.cycles(), runs.unfused.cycles());
  }
}

TEST(RopeCacheFusion, WritesTheSameBitsAsTheUnfusedNodes) {
  runtime::Device device(chip_of(kShires));
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    GraphBuilder builder(seed);
    const int64_t pairs = seed % 4 == 0 ? 32 : builder.pick(1, 40);
    const Shape heads{2 * pairs + (seed % 3 == 1 ? builder.pick(1, 9) : 0), builder.pick(1, 8), 3, 1};
    const bool in_place = builder.toss();
    const TensorId x = in_place ? builder.tensor(heads) : builder.scattered(heads);
    std::vector sources{x, builder.indices(Type::i32, {3, 1, 1, 1}, {0, builder.pick(1, 255), 4000})};
    if (builder.toss()) sources.push_back(builder.floats(std::vector<float>(pairs, 1.5F)));
    const runtime::RopeParameters rope{static_cast<int32_t>(2 * pairs),
                                       builder.toss() ? runtime::RopeMode::neox : runtime::RopeMode::normal};
    const TensorId rotated =
        builder.node("ROPE", sources, in_place ? builder.alias(x) : builder.tensor(heads), rope);
    const TensorId rows =
        builder.node("VIEW", {rotated}, builder.view(rotated, {heads[0] * heads[1], 3, 1, 1}));
    const TensorId slots = builder.indices(builder.toss() ? Type::i64 : Type::i32, {3, 1, 1, 1}, {4, 0, 3});
    builder.node("SET_ROWS", {rows, slots},
                 output(builder, builder.scattered({heads[0] * heads[1], 6, 1, 1}, Type::f16)));

    const Comparison runs = run_both_ways(device, builder, options_for(seed, {.rope_cache_fusion = true}));
    EXPECT_THAT(runs.unfused.kernels(), ElementsAre("rope", "set_rows"));
    EXPECT_THAT(runs.fused.kernels(), ElementsAre("rope_set_rows"));
    EXPECT_EQ(runs.fused.outputs, runs.unfused.outputs);
    EXPECT_LT(runs.fused.cycles(), runs.unfused.cycles());
  }
}

}  // namespace
}  // namespace etsim::test
