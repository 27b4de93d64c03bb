#include "runtime/graph/graph.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <stdexcept>

#include "runtime/plan/plan.hpp"
#include "tests/support/graph_builder.hpp"

namespace etsim::runtime {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class GraphRules : public testing::Test, protected test::GraphBuilder {
 protected:
  std::string refusal() {
    try {
      validate(graph);
    } catch (const std::invalid_argument& problem) {
      return problem.what();
    }
    return "accepted";
  }

  // Of a graph with this node alone.
  std::string refusal(const std::string& op, const std::vector<TensorId>& sources, TensorId result,
                      const OpParameters& parameters = {}) {
    graph.nodes = {{"it", op, sources, result, parameters}};
    return refusal();
  }

  // Of a graph with this tensor too.
  std::string refusal(const Tensor& added) {
    graph.tensors.push_back(added);
    std::string message = refusal();
    graph.tensors.pop_back();
    return message;
  }

  TensorId fresh() { return tensor(kShape); }

  static constexpr Shape kShape{32, 4, 1, 1};
  static constexpr Shape kRow{32, 1, 1, 1};
  TensorId x_ = tensor(kShape, Type::f32, "x");
};

TEST_F(GraphRules, StorageFollowsAChainOfViews) {
  const TensorId inner = view(view(x_, {32, 3, 1, 1}, 128), {8, 1, 1, 1}, 16);
  EXPECT_EQ(graph.storage(inner), (Storage{x_, 144, 176}));
  node("ADD", {x_, inner}, fresh());
  EXPECT_THAT(graph.inputs(), ElementsAre(x_));
}

TEST_F(GraphRules, RefusesImpossibleTensors) {
  const Strides nb = contiguous_strides(Type::f32, kRow);
  EXPECT_EQ(refusal({"t", Type::f32, {-1, 1, 1, 1}, nb}), "tensor 't': its shape [-1, 1, 1, 1] is negative");
  EXPECT_THAT(refusal({"t", Type::f32, {1 << 20, 1 << 20, 1LL << 40, 1}, nb}), HasSubstr("elements"));
  EXPECT_THAT(refusal({"t", Type::f32, kShape, {4, 1ULL << 63, 0, 0}}), HasSubstr("address space"));
  EXPECT_THAT(refusal({"t", Type::f32, kShape, {1 << 28, 4, 0, 0}}), HasSubstr("bytes apart"));
  EXPECT_THAT(refusal({"t", Type::f32, kShape, {4, 130, 0, 0}}), HasSubstr("not multiples of 4"));
  EXPECT_THAT(refusal({"t", Type::q8_0, {48, 1, 1, 1}, {34, 68, 68, 68}}), HasSubstr("whole blocks"));
  EXPECT_THAT(refusal({"t", Type::f32, kRow, nb, std::nullopt, 4}), HasSubstr("not a view"));
  EXPECT_THAT(refusal({"t", Type::f32, kRow, nb, 1}), HasSubstr("earlier tensor"));
  EXPECT_THAT(refusal({"t", Type::f32, kRow, nb, x_, 2}), HasSubstr("not a multiple of 4"));
  EXPECT_THAT(refusal({"t", Type::f32, kRow, nb, x_, ~0ULL - 63}), HasSubstr("address space"));
  EXPECT_THAT(refusal({"t", Type::f32, kRow, nb, x_, 388}),
              HasSubstr("ends at byte 516 of 'x', which has 512"));
  EXPECT_EQ(refusal({"t", Type::f32, kRow, nb, x_, 384}), "accepted");
}

TEST_F(GraphRules, RefusesMalformedNodes) {
  EXPECT_EQ(refusal("TANH", {x_}, fresh()), "node 'it' (TANH): there is no kernel for this operation");
  EXPECT_THAT(refusal("ADD", {x_}, fresh()), HasSubstr("it has 1 sources"));
  EXPECT_THAT(refusal("ADD", {x_, 999}, fresh()), HasSubstr("does not exist"));
  EXPECT_THAT(refusal("RESHAPE", {x_}, fresh()), HasSubstr("view of its source"));
  const TensorId later = fresh();
  graph.nodes = {{"early", "CONT", {later}, fresh()}, {"late", "CONT", {x_}, later}};
  EXPECT_THAT(refusal(), HasSubstr("before any node has computed it"));
}

TEST_F(GraphRules, RefusesOperandsThatDoNotFit) {
  const TensorId position = tensor({1, 1, 1, 1}, Type::i32);
  const TensorId four_indices = tensor({4, 1, 1, 1}, Type::i64);
  EXPECT_THAT(refusal("ADD", {x_, tensor({5, 1, 1, 1})}, fresh()), HasSubstr("does not repeat"));
  EXPECT_THAT(refusal("MUL", {x_, tensor(kShape, Type::f16)}, fresh()), HasSubstr("is F16, but must be F32"));
  EXPECT_THAT(refusal("RMS_NORM", {x_}, tensor(kRow), test::NormParameters{}),
              HasSubstr("must have [32, 4, 1, 1]"));
  EXPECT_THAT(refusal("RMS_NORM", {x_}, fresh(), test::NormParameters{NAN}), HasSubstr("eps"));
  EXPECT_THAT(refusal("MUL_MAT", {tensor({16, 32, 1, 1}), x_}, fresh()), HasSubstr("cannot be multiplied"));
  EXPECT_THAT(refusal("MUL_MAT", {view(x_, {4, 32, 1, 1}, {128, 4, 0, 0}), x_}, fresh()),
              HasSubstr("side by side"));
  EXPECT_THAT(refusal("ROPE", {x_, position}, fresh(), test::RopeParameters{34}), HasSubstr("n_dims"));
  EXPECT_THAT(refusal("ROPE", {x_, position}, fresh(), test::RopeParameters{32, test::RopeMode::neox, 0}),
              HasSubstr("freq_base"));
  EXPECT_THAT(refusal("ROPE", {x_, position, tensor({15, 1, 1, 1})}, fresh(), test::RopeParameters{32}),
              HasSubstr("16 frequency factors"));
  EXPECT_THAT(refusal("SOFT_MAX", {x_, tensor(kRow)}, fresh(), test::SoftMaxParameters{}),
              HasSubstr("does not cover"));
  EXPECT_THAT(refusal("GLU", {tensor({7, 1, 1, 1})}, fresh(), test::GluParameters{}), HasSubstr("halved"));
  EXPECT_THAT(refusal("GET_ROWS", {x_, four_indices}, fresh()), HasSubstr("must be I32"));
  EXPECT_THAT(refusal("SET_ROWS", {x_, four_indices}, fresh()), HasSubstr("view of the table"));
  EXPECT_THAT(refusal("SET_ROWS", {x_, position}, alias(fresh())), HasSubstr("do not match"));
  EXPECT_THAT(refusal("CPY", {x_}, tensor(kRow)), HasSubstr("copies 128 elements into 32"));
  EXPECT_THAT(refusal("CPY", {x_, fresh()}, fresh()), HasSubstr("all of its destination"));
}

TEST_F(GraphRules, RefusesAttentionAndConcatenationThatDoNotFit) {
  EXPECT_THAT(refusal("CONCAT", {x_, x_}, fresh(), test::ConcatParameters{4}), HasSubstr("from 0 to 3"));
  EXPECT_THAT(refusal("CONCAT", {x_, tensor(kRow)}, fresh(), test::ConcatParameters{0}),
              HasSubstr("must have [32, 4, 1, 1]"));
  EXPECT_THAT(refusal("CONCAT", {x_, tensor(kRow)}, fresh(), test::ConcatParameters{1}),
              HasSubstr("must have [32, 5, 1, 1]"));

  const test::FlashAttentionParameters scale;
  const TensorId k = tensor({32, 10, 1, 1}, Type::f16);
  const TensorId result = tensor({32, 1, 4, 1});
  const auto attending = [&](const std::vector<TensorId>& sources) {
    return refusal("FLASH_ATTN_EXT", sources, result, scale);
  };
  EXPECT_EQ(attending({x_, k, k, tensor({10, 64, 1, 1}, Type::f16)}), "accepted");
  EXPECT_THAT(attending({x_, k, k, tensor({10, 3, 1, 1})}), HasSubstr("does not cover"));
  EXPECT_THAT(attending({x_, x_, k}), HasSubstr("is F32, but must be F16"));
  EXPECT_THAT(attending({x_, tensor({32, 10, 2, 1}, Type::f16), k}), HasSubstr("do not match queries"));
  EXPECT_THAT(attending({x_, k, tensor({32, 9, 1, 1}, Type::f16)}), HasSubstr("must have [32, 10, 1, 1]"));
  EXPECT_THAT(attending({x_, k, tensor({1025, 10, 1, 1}, Type::f16)}), HasSubstr("at most 1024"));
  EXPECT_THAT(attending({x_, k, view(k, {32, 10, 1, 1}, {20, 2, 0, 0})}), HasSubstr("side by side"));
}

TEST_F(GraphRules, KnowsViewsAndTheOperationsThatHaveKernels) {
  for (const char* op : {"PERMUTE", "NORM", "FLASH_ATTN_EXT"}) EXPECT_TRUE(is_known_op(op)) << op;
  EXPECT_FALSE(is_known_op("SQR"));
}

TEST_F(GraphRules, AllowsOnlyAliasingThatHartsCannotRaceOn) {
  const Shape three_rows{32, 3, 1, 1};
  EXPECT_EQ(refusal("ADD", {x_, x_}, alias(x_)), "accepted");
  EXPECT_THAT(refusal("CONT", {view(x_, three_rows)}, view(x_, three_rows, 128)),
              HasSubstr("while it is read"));
  EXPECT_THAT(refusal("ADD", {x_, view(x_, kRow)}, alias(x_)), HasSubstr("while it is read"));
  EXPECT_THAT(refusal("MUL_MAT", {tensor({32, 32, 1, 1}), x_}, alias(x_)), HasSubstr("while it is read"));
  EXPECT_THAT(refusal("CONT", {x_}, view(fresh(), kShape, {4, 64, 0, 0})), HasSubstr("overlap each other"));
}

TEST_F(GraphRules, EmptyNodesAreLegalAndLaunchNothing) {
  const Shape empty{32, 0, 1, 1};
  EXPECT_EQ(refusal("ADD", {tensor(empty), tensor(kRow)}, tensor(empty)), "accepted");
  EXPECT_TRUE(plan(graph, {}).empty());
  EXPECT_EQ(refusal("SCALE", {view(x_, empty)}, view(x_, empty, 512)), "accepted");
  EXPECT_TRUE(plan(graph, {}).empty());
  // An empty source overlaps nothing, wherever it lies.
  EXPECT_EQ(refusal("CONCAT", {fresh(), view(x_, empty, 128)}, alias(x_), test::ConcatParameters{1}),
            "accepted");
  EXPECT_THAT(refusal("GET_ROWS", {tensor(empty), tensor({4, 1, 1, 1}, Type::i32)}, fresh()),
              HasSubstr("is empty"));
}

}  // namespace
}  // namespace etsim::runtime
