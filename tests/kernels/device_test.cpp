// The device kernels on the simulated chip.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <limits>
#include <set>

#include "runtime/reference/comparison.hpp"
#include "tests/kernels/random_nodes.hpp"
#include "tests/kernels/trial.hpp"
#include "tests/support/random_graph.hpp"

namespace etsim::test {
namespace {

using runtime::Optimisations;
using runtime::Shape;
using runtime::TensorId;
using runtime::Type;
using testing::ElementsAre;

constexpr uint32_t kSeeds = 40;

class GenericKernel : public testing::TestWithParam<RandomNode> {};

TEST_P(GenericKernel, ValidatesOnRandomShapes) {
  for_each_seed(kSeeds, [](Trial& trial) {
    GetParam().add_to(trial);
    const std::string kernel(GetParam().kernel);
    EXPECT_THAT(trial.run().kernels(), ElementsAre(testing::AnyOf(kernel, kernel + "_blocks")));
  });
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

// Two harts add the squares up in another order, so the last bits may differ.
void expect_close_outputs(const BothWays& runs) {
  ASSERT_FALSE(runs.off.outputs.empty());
  for (const auto& [id, expected] : runs.off.outputs) {
    const auto comparison =
        runtime::compare(Type::f32, expected, runs.on.outputs.at(id), {.nmse_limit = 1e-12});
    EXPECT_FALSE(comparison.mismatch) << comparison.mismatch->problem;
  }
}

// With the optimisation, the graph must be one launch of `kernel`.
BothWays expect_same_bits_sooner(const Trial& trial, const std::string& kernel, const Optimisations& on,
                                 const Optimisations& off = {}) {
  BothWays runs = trial.run_both_ways(on, off);
  EXPECT_THAT(runs.on.kernels(), ElementsAre(kernel));
  EXPECT_FALSE(runs.off.outputs.empty());
  EXPECT_EQ(runs.on.outputs, runs.off.outputs);
  EXPECT_LT(runs.on.cycles(), runs.off.cycles());
  return runs;
}

// Each of the two nodes works in place or not, and the MUL takes its operands in either order.
TensorId add_norm_mul(GraphBuilder& builder, TensorId x, bool may_overwrite_x) {
  const Shape shape = builder.graph.tensors[x].ne;
  const TensorId norm = may_overwrite_x && builder.toss() ? builder.alias(x) : builder.tensor(shape);
  builder.node("RMS_NORM", {x}, norm, NormParameters{});
  const TensorId weights = builder.scattered({shape[0], builder.toss() ? shape[1] : 1, 1, 1});
  const bool commutes = builder.graph.tensors[weights].ne == shape && builder.toss();
  const TensorId result = builder.toss() ? builder.alias(norm) : builder.tensor(shape);
  return builder.node("MUL", commutes ? std::vector{weights, norm} : std::vector{norm, weights}, result);
}

TEST(NormMul, AgreesWithItsTwoNodes) {
  for_each_seed(kSeeds, [](Trial& trial) {
    add_norm_mul(trial, trial.scattered({trial.pick(1, 150), trial.pick(1, 9), trial.pick(1, 3), 1}), true);
    EXPECT_THAT(trial.run().kernels(), ElementsAre("rms_norm_mul"));
  });
}

TEST(TwoHartNorm, AgreesWithOneHartAtAnyLengthAndAlignment) {
  for_each_seed(kSeeds, [](Trial& trial) {
    const int64_t length = trial.seed % 4 == 0 ? 2048 : trial.pick(32, 700);
    trial.output(add_norm_mul(trial, trial.scattered({length, 1, 1, 1}, Type::f32, true), true));
    const BothWays runs = trial.run_both_ways({.two_hart_norm = true});
    EXPECT_THAT(runs.on.kernels(), ElementsAre("rms_norm_mul_two_harts"));
    expect_close_outputs(runs);
    if (length == 2048) {
      EXPECT_LT(runs.on.cycles(), runs.off.cycles());
    }
  });
}

TEST(AddNormFusion, AgreesWithTheUnfusedNodes) {
  for_each_seed(kSeeds, [](Trial& trial) {
    const bool two_harts = trial.seed % 2 == 0;
    const Shape shape{trial.seed % 5 == 0 ? 2048 : 16 * trial.pick(2, 20), two_harts ? 1 : trial.pick(1, 9),
                      1, 1};
    const std::array terms{trial.tensor(shape), trial.scattered(shape, Type::f32, true)};
    const TensorId sum = trial.toss() ? trial.alias(terms[0]) : trial.tensor(shape);
    trial.node("ADD", {terms[0], terms[1]}, sum);
    const bool keeps_sum = trial.toss();
    if (keeps_sum) trial.output(sum);
    trial.output(add_norm_mul(trial, sum, !keeps_sum));

    const BothWays runs = trial.run_both_ways({.two_hart_norm = two_harts, .add_norm_fusion = true});
    EXPECT_THAT(runs.off.kernels(), ElementsAre("element_map", "rms_norm_mul"));
    EXPECT_THAT(runs.on.kernels(),
                ElementsAre(two_harts ? "add_rms_norm_mul_two_harts" : "add_rms_norm_mul"));
    expect_close_outputs(runs);
    EXPECT_LT(runs.on.cycles(), runs.off.cycles());
  });
}

// The heads of three tokens, of which all or only a part is rotated.
class Heads {
 public:
  explicit Heads(Trial& trial)
      : trial_(trial),
        pairs_(trial.seed % 4 == 0 ? 32 : trial.pick(1, 40)),
        shape_{2 * pairs_ + (trial.seed % 3 == 1 ? trial.pick(1, 9) : 0), trial.pick(1, 8), 3, 1} {}

  TensorId input() { return trial_.toss() ? trial_.tensor(shape_) : trial_.scattered(shape_); }

  TensorId rotate(TensorId x) {
    std::vector sources{x, trial_.indices(Type::i32, {3, 1, 1, 1}, {0, trial_.pick(1, 255), 4000})};
    if (trial_.toss()) sources.push_back(trial_.floats(std::vector<float>(pairs_, 1.5F)));
    const RopeParameters rope{static_cast<int32_t>(2 * pairs_),
                              trial_.toss() ? RopeMode::neox : RopeMode::normal};
    const bool in_place = trial_.graph.tensors[x].is_contiguous() && trial_.toss();
    return trial_.node("ROPE", sources, in_place ? trial_.alias(x) : trial_.unaligned(shape_), rope);
  }

  TensorId store(TensorId rotated) {
    const int64_t length = shape_[0] * shape_[1];
    const TensorId rows = trial_.node("VIEW", {rotated}, trial_.view(rotated, {length, 3, 1, 1}));
    const TensorId slots = trial_.indices(trial_.toss() ? Type::i64 : Type::i32, {3, 1, 1, 1}, {4, 0, 3});
    return trial_.node("SET_ROWS", {rows, slots}, trial_.scattered({length, 6, 1, 1}, Type::f16));
  }

 private:
  Trial& trial_;
  int64_t pairs_;
  Shape shape_;
};

TEST(RopeCacheFusion, WritesTheSameBitsAsTheUnfusedNodes) {
  for_each_seed(kSeeds, [](Trial& trial) {
    Heads heads(trial);
    trial.output(heads.store(heads.rotate(heads.input())));
    const BothWays runs = expect_same_bits_sooner(trial, "rope_set_rows", {.rope_cache_fusion = true});
    EXPECT_THAT(runs.off.kernels(), ElementsAre("rope", "set_rows"));
  });
}

TEST(NormRopeFusion, WritesTheSameBitsAsTheUnfusedNodes) {
  for_each_seed(kSeeds, [](Trial& trial) {
    Heads heads(trial);
    const TensorId rotated = heads.rotate(add_norm_mul(trial, heads.input(), true));
    const bool stores = trial.toss();
    trial.output(stores ? heads.store(rotated) : rotated);
    expect_same_bits_sooner(trial, stores ? "rms_norm_mul_rope_set_rows" : "rms_norm_mul_rope",
                            {.norm_rope_fusion = true});
  });
}

TEST(GetRowsSplit, CopiesLongRowsOfEachTypeAtAnyAlignment) {
  for_each_seed(6, [](Trial& trial) {
    const Type type = std::array{Type::f32, Type::f16, Type::q8_0}.at(trial.seed % 3);
    const int64_t length = type == Type::q8_0 ? 44'000 : 44'000 + trial.pick(0, 40);
    const std::vector sources{trial.scattered({length, 2, 1, 1}, type),
                              trial.indices(Type::i32, {3, 1, 1, 1}, {1, 0, 1})};
    const Shape shape{length, 3, 1, 1};
    trial.node(
        "GET_ROWS", sources,
        trial.output(trial.seed < 3 ? trial.unaligned(shape) : trial.scattered(shape, Type::f32, true)));
    expect_same_bits_sooner(trial, "get_rows_blocks", {}, {.get_rows_split = false});
  });
}

TEST(ConcatSplit, SharesTheRowsOfOneMatrix) {
  for_each_seed(7, [](Trial& trial) {
    const int64_t rows = trial.pick(500, 1000);
    const std::vector sources{trial.tensor({3, rows, 1, 1}), trial.scattered({1, rows, 1, 1})};
    trial.node("CONCAT", sources, trial.output(trial.unaligned({4, rows, 1, 1})), ConcatParameters{0});
    expect_same_bits_sooner(trial, "concat", {}, {.concat_split = false});
  });
}

TEST(Splits, TheKernelsWithoutThemTakeAnyShape) {
  for (const RandomNode& node : random_nodes()) {
    if (node.kernel != "get_rows" && node.kernel != "concat") continue;
    for_each_seed(15, [&node](Trial& trial) {
      node.add_to(trial);
      EXPECT_THAT(trial.run({.get_rows_split = false, .concat_split = false}).kernels(),
                  ElementsAre(std::string(node.kernel) + "_unsplit"));
    });
  }
}

// Unused rows of a cache hold anything. The first token sees no position at all.
TEST(FlashAttention, NeverReadsAHiddenPosition) {
  constexpr int64_t kSize = 64;
  constexpr int64_t kPositions = 100;
  constexpr int64_t kVisible = 11;
  for_each_seed(2, [](Trial& trial) {
    const TensorId cache = trial.tensor({kSize, kPositions, 1, 1}, Type::f16);
    Bytes& rows = trial.contents[cache];
    std::fill(rows.begin() + kVisible * kSize * 2, rows.end(), std::byte{0xff});
    std::vector<float> mask(2 * kPositions, -std::numeric_limits<float>::infinity());
    std::fill_n(mask.begin() + kPositions, kVisible, 0.0F);
    const int64_t heads = trial.seed == 0 ? 40 : 1;
    const std::vector sources{trial.tensor({kSize, 2, heads, 1}), cache, cache,
                              trial.view(trial.floats(mask, Type::f16), {kPositions, 2, 1, 1})};
    const TensorId result = trial.output(trial.tensor({kSize, heads, 2, 1}));
    trial.node("FLASH_ATTN_EXT", sources, result, FlashAttentionParameters{0.125F});
    const Bytes written = trial.run().outputs.at(result);
    EXPECT_THAT(std::span(written).first(written.size() / 2), testing::Each(std::byte{0}));
  });
}

TEST(LayerNorm, KeepsItsDigitsWhenTheMeanDwarfsTheDeviation) {
  for_each_seed(3, [](Trial& trial) {
    std::vector<float> values(768);
    for (float& value : values) value = 10'000 + static_cast<float>(trial.pick(-1000, 1000)) / 1024;
    trial.node("NORM", {trial.floats(values)}, trial.tensor({768, 1, 1, 1}), NormParameters{1e-6F});
    EXPECT_THAT(trial.run().kernels(), ElementsAre("layer_norm"));
  });
}

TEST(RandomGraphs, AgreeFusedAndUnfused) {
  std::set<std::string> kernels;
  size_t near_misses = 0;
  for_each_seed(90, [&](Trial& trial) {
    add_random_graph(trial);
    // The tuned kernels would hide most of the plain fusions.
    const char* set = trial.seed % 2 == 0 ? "fused" : "fused+no-shire-norm+no-spread-rows";
    const BothWays runs = trial.run_both_ways(runtime::find_kernel_set(set).value());
    EXPECT_EQ(disagreement(trial.graph, run_on_host(trial), runs.off.outputs), "");
    EXPECT_EQ(disagreement(trial.graph, runs.off.outputs, runs.on.outputs), "");
    for (const runtime::LaunchRecord& launch : runs.on.launches) {
      kernels.insert(launch.kernel);
      near_misses += launch.fallback.find("fusion") != std::string::npos ? 1 : 0;
    }
  });
  EXPECT_THAT(kernels,
              testing::IsSupersetOf({"add_rms_norm_mul", "add_rms_norm_mul_two_harts", "rope_set_rows",
                                     "rms_norm_mul_rope", "rms_norm_mul_rope_set_rows", "shire_add_norm",
                                     "gate_up_q8_0"}));
  EXPECT_GT(near_misses, 20);
}

}  // namespace
}  // namespace etsim::test
