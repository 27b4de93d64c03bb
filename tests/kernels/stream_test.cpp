// The streaming products, and the conditions of their fusions.
#include <gmock/gmock.h>

#include <array>

#include "kernels/catalogue.hpp"
#include "tests/kernels/trial.hpp"

namespace etsim::test {
namespace {

using runtime::Optimisations;
using runtime::Shape;
using runtime::TensorId;
using runtime::Type;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr uint32_t kSeeds = 40;
constexpr Optimisations kAll{
    .q8_dot = true, .q8_split_k = true, .product_add_fusion = true, .gate_up_fusion = true};

// Contiguous, from any block of a larger matrix on.
TensorId matrix(GraphBuilder& builder, int64_t depth, int64_t rows, int64_t blocks_before,
                Type type = Type::q8_0) {
  const TensorId all = builder.tensor({depth, rows + blocks_before, 1, 1}, type, {}, 0.2F);
  return builder.view(all, {depth, rows, 1, 1}, blocks_before * kernels::block_bytes(type));
}

struct Product {
  explicit Product(Trial& trial, int64_t most_columns)
      : type(trial.seed % 2 == 0 ? Type::q8_0 : kNibbleTypes.at(trial.seed % kNibbleTypes.size())),
        depth(kernels::block_elements(type) * trial.pick(1, 1600 / kernels::block_elements(type))),
        shape{trial.pick(1, trial.toss() ? 70 : 500), trial.pick(1, most_columns), 1, 1},
        x(trial.scattered({depth, shape[1], 1, 1}, Type::f32, true)),
        blocks_before(trial.pick(0, 31)) {}

  TensorId add_to(Trial& trial, TensorId result) const {
    return trial.node("MUL_MAT", {matrix(trial, depth, shape[0], blocks_before, type), x}, result);
  }

  std::string kernel(const std::string& before, const std::string& after = "") const {
    return before + (type == Type::q8_0 ? "q8_0" : "nibbles") + after;
  }

  Type type;
  int64_t depth;
  Shape shape;
  TensorId x;
  int64_t blocks_before;
};

TEST(Stream, ValidatesOnRandomShapes) {
  for_each_seed(kSeeds, [](Trial& trial) {
    const Product product(trial, 3);
    product.add_to(trial, trial.scattered(product.shape));
    EXPECT_THAT(trial.run({.q8_dot = true}).kernels(), ElementsAre(product.kernel("mul_mat_", "_stream")));
  });
}

TEST(Stream, AddsABiasWithOneHartOrTwo) {
  for_each_seed(kSeeds, [](Trial& trial) {
    const Product product(trial, 2);
    const TensorId sums = product.add_to(trial, trial.tensor(product.shape));
    const bool repeats = trial.pick(0, 3) == 0;
    const TensorId bias = trial.scattered({product.shape[0], repeats ? 1 : product.shape[1], 1, 1});
    const std::array places{trial.alias(sums), trial.scattered(product.shape),
                            trial.alias(repeats ? sums : bias)};
    trial.node("ADD", repeats || trial.toss() ? std::vector{sums, bias} : std::vector{bias, sums},
               places.at(trial.pick(0, 2)));
    const bool has_few_rows = product.shape[1] == 1 && product.shape[0] <= 3 * 24;
    EXPECT_THAT(trial.run(kAll).kernels(),
                ElementsAre(product.kernel("mul_mat_", has_few_rows ? "_split_k" : "_stream")));
  });
}

TEST(Stream, FusesGateAndUpInEitherOrder) {
  for_each_seed(kSeeds, [](Trial& trial) {
    const Product product(trial, 2);
    const TensorId first = product.add_to(trial, trial.tensor(product.shape));
    const TensorId second = product.add_to(trial, trial.tensor(product.shape));
    trial.node("GLU", trial.toss() ? std::vector{first, second} : std::vector{second, first},
               trial.toss() ? trial.alias(first) : trial.scattered(product.shape),
               GluParameters{false, trial.toss() ? Activation::gelu : Activation::silu});
    EXPECT_THAT(trial.run(kAll).kernels(), ElementsAre(product.kernel("gate_up_")));
  });
}

TEST(Stream, SharesLongRowsOfNibblesOnAnyNumberOfShires) {
  for_each_seed(7, [](Trial& trial) {
    const TensorId weights = matrix(trial, 4096, 190, 1, kNibbleTypes.at(trial.seed % kNibbleTypes.size()));
    const TensorId x = trial.tensor({4096, 1, 1, 1});
    trial.node("MUL_MAT", {weights, x}, trial.tensor({190, 1, 1, 1}));
    EXPECT_THAT(trial.run(kAll).kernels(), ElementsAre("mul_mat_nibbles_split_k"));
  });
}

TEST(Stream, SharesLongRowsOfQ8OnlyWhereWeightsArePrefetched) {
  for_each_seed(6, [](Trial& trial) {
    const TensorId weights = matrix(trial, 4096, 190, 1);
    const TensorId x = trial.tensor({4096, 1, 1, 1});
    trial.node("MUL_MAT", {weights, x}, trial.tensor({190, 1, 1, 1}));
    Optimisations on = kAll;
    on.weight_prefetch = trial.seed % 2 == 0;
    EXPECT_THAT(trial.run(on).kernels(),
                ElementsAre(on.weight_prefetch ? "mul_mat_q8_0_split_k" : "mul_mat_q8_0_stream"));
  });
}

TEST(Stream, FollowsTheChosenExperts) {
  for_each_seed(kSeeds / 2, [](Trial& trial) {
    const Product product(trial, 4);
    const Shape result{product.shape[0], product.shape[1], trial.pick(1, 3), 1};
    std::vector<int64_t> experts(result[1] * result[2]);
    for (int64_t& expert : experts) expert = trial.pick(0, 2);
    const std::vector sources{trial.tensor({product.depth, result[0], 3, 1}, product.type),
                              trial.unaligned({product.depth, trial.toss() ? 1 : result[1], result[2], 1}),
                              trial.indices(Type::i32, {result[1], result[2], 1, 1}, experts)};
    trial.node("MUL_MAT_ID", sources, trial.scattered(result));
    EXPECT_THAT(trial.run(kAll).kernels(), ElementsAre("mul_mat_id_stream"));
  });
}

TEST(Q8Stream, KeepsDramBusyOnTheWholeChip) {
  constexpr int64_t kDepth = 2048;
  constexpr int64_t kRows = 4096;
  constexpr double kDramBytesPerCycle = 76'000.0 / 600;
  GraphBuilder builder;
  builder.node("MUL_MAT", {matrix(builder, kDepth, kRows, 0), builder.tensor({kDepth, 1, 1, 1})},
               builder.tensor({kRows, 1, 1, 1}));
  runtime::Device device;
  RunOptions options;
  options.optimisations = kAll;
  const GraphRun run = run_graph(device, builder, options);
  ASSERT_EQ(run.failure(), "");
  const double bytes = kRows * kDepth / 32.0 * kernels::kQ8BlockBytes;
  EXPECT_GT(bytes / static_cast<double>(run.launches[0].device.cycles), 0.8 * kDramBytesPerCycle);
}

class Q8Conditions : public testing::Test, protected GraphBuilder {
 protected:
  static constexpr Shape kRow{64, 1, 1, 1};

  // The first launch's kernel, its number of nodes, and why it is not more.
  std::string planned() const {
    validate(graph);
    const runtime::PlannedLaunch launch = plan(graph, kAll).front();
    return std::string(kernels::kernel_name(launch.kernel)) + " " + std::to_string(launch.nodes.size()) +
           " " + launch.fallback;
  }

  std::string with_add() {
    node("MUL_MAT", {weights_, x_}, first_);
    node("ADD", {term_.value_or(first_), bias_}, result_);
    return planned();
  }

  std::string with_glu() {
    node("MUL_MAT", {weights_, x_}, first_);
    node("MUL_MAT", {second_weights_, second_x_}, second_);
    node("GLU", {term_.value_or(first_), second_}, result_, GluParameters{});
    return planned();
  }

  TensorId weights_ = matrix(*this, 64, 64, 0);
  TensorId second_weights_ = matrix(*this, 64, 64, 0);
  TensorId x_ = tensor(kRow, Type::f32, "x");
  TensorId second_x_ = x_;
  TensorId first_ = tensor(kRow, Type::f32, "first");
  TensorId second_ = tensor(kRow, Type::f32, "second");
  TensorId bias_ = tensor(kRow);
  TensorId result_ = tensor(kRow);
  std::optional<TensorId> term_;
};

TEST_F(Q8Conditions, TheAddFuses) { EXPECT_EQ(with_add(), "mul_mat_q8_0_split_k 2 "); }

TEST_F(Q8Conditions, KIsSplitOnlyForFewRows) {
  node("MUL_MAT", {matrix(*this, 64, 1024, 0), x_}, tensor({1024, 1, 1, 1}));
  EXPECT_EQ(planned(), "mul_mat_q8_0_stream 1 ");
}

TEST_F(Q8Conditions, TheGluFuses) { EXPECT_EQ(with_glu(), "gate_up_q8_0 3 "); }

TEST_F(Q8Conditions, WeightsWithGaps) {
  weights_ = view(matrix(*this, 96, 64, 0), {64, 64, 1, 1}, {34, 102, 102 * 64, 102 * 64});
  EXPECT_EQ(with_add(), "mul_mat_q8_0 1 no streaming Q8_0 product: the weights are not contiguous");
}

TEST_F(Q8Conditions, Batches) {
  node("MUL_MAT", {weights_, tensor({64, 1, 2, 1})}, tensor({64, 1, 2, 1}));
  EXPECT_THAT(planned(), HasSubstr("batched"));
}

TEST_F(Q8Conditions, TooManyColumns) {
  node("MUL_MAT", {weights_, tensor({64, 7000, 1, 1})}, tensor({64, 7000, 1, 1}));
  EXPECT_THAT(planned(), HasSubstr("do not fit the scratchpad"));
}

TEST_F(Q8Conditions, ASumThatOverwritesX) {
  result_ = alias(x_);
  EXPECT_THAT(with_add(), HasSubstr("overlaps 'x'"));
}

TEST_F(Q8Conditions, AProductAddedToItself) {
  bias_ = first_;
  EXPECT_THAT(with_add(), HasSubstr("'first' overlaps 'first'"));
}

TEST_F(Q8Conditions, AShortBias) {
  bias_ = tensor({2, 1, 1, 1});
  EXPECT_THAT(with_add(), HasSubstr("shorter than a row"));
}

TEST_F(Q8Conditions, AReshapedTerm) {
  term_ = view(first_, {32, 2, 1, 1});
  bias_ = tensor({32, 2, 1, 1});
  result_ = tensor({32, 2, 1, 1});
  EXPECT_THAT(with_add(), HasSubstr("another shape"));
}

TEST_F(Q8Conditions, AProductThatIsNeededAfterTheAdd) {
  output(first_);
  EXPECT_THAT(with_add(), HasSubstr("'first' is an output"));
}

TEST_F(Q8Conditions, AProductThatIsNeededAfterTheGlu) {
  output(second_);
  EXPECT_THAT(with_glu(), HasSubstr("'second' is an output"));
}

TEST_F(Q8Conditions, AGluThatOverwritesX) {
  result_ = alias(x_);
  EXPECT_THAT(with_glu(), HasSubstr("overlaps 'x'"));
}

TEST_F(Q8Conditions, AnotherGate) {
  term_ = bias_;
  EXPECT_THAT(with_glu(), HasSubstr("does not take the two products"));
}

TEST_F(Q8Conditions, OtherColumns) {
  second_x_ = bias_;
  EXPECT_THAT(with_glu(), HasSubstr("different columns"));
}

TEST_F(Q8Conditions, AnotherFormat) {
  second_weights_ = matrix(*this, 64, 64, 0, Type::q4_0);
  EXPECT_THAT(with_glu(), HasSubstr("different formats"));
}

TEST_F(Q8Conditions, UnequalAlignment) {
  second_weights_ = matrix(*this, 64, 64, 16);
  EXPECT_THAT(with_glu(), HasSubstr("not equally aligned"));
}

}  // namespace
}  // namespace etsim::test
