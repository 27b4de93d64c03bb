// The bound on each element, and the words for where the wrong ones lie.
#include "runtime/reference/comparison.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <functional>

#include "kernels/host/half.hpp"
#include "kernels/host/simd.hpp"
#include "runtime/reference/error_pattern.hpp"
#include "runtime/reference/step.hpp"
#include "tests/support/graph_builder.hpp"

namespace etsim::runtime {
namespace {

float as_half(float value) {
  uint16_t half = 0;
  kernels::host::simd::narrow_to_halves(&value, &half, 1);
  return kernels::host::widen(half);
}

using testing::EndsWith;
using testing::HasSubstr;

std::string pattern(size_t rows, size_t length,
                    const std::function<bool(size_t row, size_t column)>& is_wrong) {
  std::vector<bool> wrong(rows * length);
  for (size_t i = 0; i < wrong.size(); ++i) wrong[i] = is_wrong(i / length, i % length);
  return describe_pattern(wrong, length);
}

TEST(ErrorPattern, NamesTailsStridesAndRows) {
  EXPECT_EQ(pattern(1, 100, [](size_t, size_t i) { return i == 7; }),
            "1 of 100 elements is wrong: element 7");
  EXPECT_EQ(pattern(2, 4, [](size_t, size_t) { return true; }), "8 of 8 elements are wrong");
  EXPECT_EQ(pattern(1, 100, [](size_t, size_t i) { return i >= 68 && i != 80; }),
            "31 of 100 elements are wrong: the tail, elements 68 to 99");
  EXPECT_THAT(pattern(1, 100, [](size_t, size_t i) { return i % 8 == 3; }),
              EndsWith(": every 8th element from 3 to 99"));
  EXPECT_THAT(pattern(1, 64, [](size_t, size_t i) { return i % 16 >= 12; }),
              EndsWith(": elements 12 to 15 of every 16, from 12 to 63"));
  EXPECT_THAT(pattern(1, 64, [](size_t, size_t i) { return i == 1 || i == 9 || i == 60; }),
              EndsWith(": elements 1, 9, 60"));
  EXPECT_THAT(pattern(9, 16, [](size_t row, size_t) { return row == 2; }), EndsWith("are wrong: row 2"));
  EXPECT_THAT(pattern(9, 16, [](size_t row, size_t) { return row % 2 == 1; }),
              EndsWith(": every 2nd row from 1 to 7"));
  EXPECT_THAT(pattern(9, 16, [](size_t, size_t i) { return i > 12; }),
              EndsWith(": the tail, elements 13 to 15, in every row"));
  EXPECT_THAT(pattern(9, 16, [](size_t row, size_t i) { return (16 * row + i) % 7 == 0; }),
              EndsWith(": every 7th element from 0 to 140, counted through the rows"));
}

// A user's F32 product, which the test computes in the ways that a kernel might.
class UsersProduct : public testing::Test, protected test::GraphBuilder {
 protected:
  static constexpr int64_t kDepth = 256;
  static constexpr int64_t kRows = 4096;

  void SetUp() override {
    node("MUL_MAT", {weights_, x_}, tensor({kRows, 1, 1, 1}));
    memory_.emplace(device_, graph);
    for (const TensorId id : graph.inputs()) std::ranges::copy(contents.at(id), memory_->bytes(id).begin());
  }

  float* values(TensorId id) { return reinterpret_cast<float*>(memory_->bytes(id).data()); }

  // From the last term to the first, which is not the host's order.
  std::vector<float> product(const std::function<float(float)>& of_weight,
                             const std::function<float(float)>& of_x) {
    const float* weights = values(weights_);
    const float* x = values(x_);
    std::vector<float> result(kRows);
    for (int64_t i = kRows * kDepth; i-- > 0;)
      result[i / kDepth] += of_weight(weights[i]) * of_x(x[i % kDepth]);
    return result;
  }

  std::string problem(const std::vector<float>& actual) {
    const std::vector<size_t> nodes{0};
    Workspace workspace(graph, *memory_, nodes);
    HostPath host;
    const Step step(graph, nodes, nodes, std::array<ReferencePath*, 1>{&host}, workspace);
    const Tolerance tolerance = looser(step.own_tolerance(), ggml_tolerance(graph, graph.nodes[0]));
    const Step::Output& output = step.outputs().front();
    const auto mismatch =
        step.compare(output, output.by_path[0], std::as_bytes(std::span(actual)), tolerance).mismatch;
    return mismatch ? mismatch->problem : "";
  }

  static float as_it_is(float value) { return value; }
  static float as_byte(float value) { return std::round(value * 63.5F) / 63.5F; }

  Device device_{test::chip_of(1)};
  TensorId weights_ = tensor({kDepth, kRows, 1, 1});
  TensorId x_ = tensor({kDepth, 1, 1, 1});
  std::optional<TensorMemory> memory_;
};

TEST_F(UsersProduct, PassesInAnyPrecisionButNotWithOneWrongElement) {
  // The results' mean magnitude is 17.
  for (auto [result, mistake] : {std::pair{product(as_it_is, as_it_is), 0.2F},
                                 {product(as_half, as_half), 0.3F},
                                 {product(as_it_is, as_byte), 3.0F}}) {
    EXPECT_EQ(problem(result), "");
    *std::ranges::min_element(result, {}, [](float value) { return std::abs(value - 5); }) += mistake;
    EXPECT_THAT(problem(result), HasSubstr("1 of 4096 elements is wrong"));
  }
}

TEST_F(UsersProduct, PassesWithOnlyItsTailInF16) {
  std::vector<float> result = product(as_it_is, as_it_is);
  std::ranges::copy(std::span<const float>(product(as_half, as_half)).last(100), result.end() - 100);
  EXPECT_EQ(problem(result), "");
}

TEST_F(UsersProduct, PassesWhereLargeTermsCancel) {
  float* row = values(weights_) + 9 * kDepth;
  row[0] = 1001.3F / values(x_)[0];
  row[1] = -1001.3F / values(x_)[1];
  EXPECT_EQ(problem(product(as_half, as_half)), "");
}

class UsersAttention : public testing::Test, protected test::GraphBuilder {};

// Large scores magnify the rounding of the queries, by much more in some rows than in most.
TEST_F(UsersAttention, PassesWithQueriesInF16ButNotWithOneWrongElement) {
  const TensorId q = tensor({64, 8, 8, 1}, Type::f32, "q", 40);
  const TensorId result =
      node("FLASH_ATTN_EXT", {q, tensor({64, 256, 1, 1}, Type::f16), tensor({64, 256, 1, 1}, Type::f16)},
           tensor({64, 8, 8, 1}), test::FlashAttentionParameters{0.125F});
  Device device(test::chip_of(1));
  const TensorMemory memory(device, graph);
  for (const TensorId id : graph.inputs()) std::ranges::copy(contents.at(id), memory.bytes(id).begin());
  const std::vector<size_t> nodes{0};
  Workspace workspace(graph, memory, nodes);
  HostPath host;
  const Step step(graph, nodes, nodes, std::array<ReferencePath*, 1>{&host}, workspace);

  for (float& value : std::span(reinterpret_cast<float*>(memory.bytes(q).data()), 64 * 64)) {
    value = as_half(value);
  }
  host.run(graph, nodes, memory.host_addresses());
  const Step::Output& output = step.outputs().front();
  const Tolerance tolerance = ggml_tolerance(graph, graph.nodes[0]);
  EXPECT_TRUE(compare(Type::f32, output.by_path[0], memory.bytes(result), tolerance, 64).mismatch)
      << "without its terms";
  EXPECT_FALSE(step.compare(output, output.by_path[0], memory.bytes(result), tolerance).mismatch);
  reinterpret_cast<float*>(memory.bytes(result).data())[77] += 0.1F;
  EXPECT_TRUE(step.compare(output, output.by_path[0], memory.bytes(result), tolerance).mismatch);
}

}  // namespace
}  // namespace etsim::runtime
