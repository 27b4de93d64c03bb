#include "runtime/execute/executor.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <stdexcept>

#include "tests/support/graph_builder.hpp"

namespace etsim::runtime {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Execution : public testing::Test, protected test::GraphBuilder {
 protected:
  TensorId doubled(TensorId x, const std::string& name) {
    const Shape shape = graph.tensors[x].ne;
    return node("ADD", {x, x}, tensor(shape, Type::f32, name));
  }

  test::GraphRun run() { return test::run_graph(device_, *this, options_); }

  Device device_{test::chip_of(1)};
  test::RunOptions options_;
};

TEST_F(Execution, FeedsEachResultToTheNextLaunchAndReportsProgress) {
  const TensorId result = doubled(doubled(floats({1, 2}), "twice"), "four times");
  graph.tensors[result].is_output = true;
  std::vector<std::string> announced;
  std::vector<double> shares;
  options_.on_progress = [&](const Progress& progress) {
    announced.emplace_back(progress.next);
    shares.push_back(progress.work_done / progress.work);
  };
  const test::GraphRun finished = run();
  EXPECT_EQ(finished.failure(), "");
  EXPECT_EQ(finished.outputs.at(result), contents.at(floats({4, 8})));
  EXPECT_THAT(announced, ElementsAre("twice", "four times", ""));
  EXPECT_THAT(shares, ElementsAre(0, 0.5, 1));
}

TEST_F(Execution, StopsAtTheFirstWrongLaunchOnlyIfItChecks) {
  doubled(doubled(floats({1, NAN}), "first"), "second");
  EXPECT_THAT(run().failure(), HasSubstr("node 'first' (ADD): element [1, 0, 0, 0] is nan"));
  options_.paths.clear();
  const test::GraphRun unchecked = run();
  ASSERT_EQ(unchecked.launches.size(), 2);
  EXPECT_FALSE(unchecked.launches[1].validated);
}

TEST_F(Execution, ReportsWhatTheChipFinds) {
  doubled(floats({1}), "slow");
  options_.max_cycles = 10;
  EXPECT_THAT(run().failure(), HasSubstr("node 'slow' (ADD): cycle-limit in kernel element_map"));
}

std::string timed_launches(const test::GraphRun& run) {
  std::string letters;
  for (const LaunchRecord& launch : run.launches) letters += launch.timed ? 'T' : '-';
  return letters;
}

TEST_F(Execution, RepeatedLaunchesAreCreditedAndStillChecked) {
  TensorId x = floats({1, 2});
  for (const char* name : {"a", "b", "c", "d"}) x = doubled(x, name);
  doubled(floats({1, 2, 3}), "longer");
  options_.mode = Mode::sampled;
  const test::GraphRun finished = run();
  ASSERT_EQ(finished.failure(), "");
  EXPECT_EQ(timed_launches(finished), "TTT-T");
  EXPECT_TRUE(finished.launches[3].validated);
  EXPECT_EQ(finished.launches[3].device.cycles,
            (finished.launches[1].device.cycles + finished.launches[2].device.cycles) / 2);
}

TEST_F(Execution, SamplingTimesLaunchesWhoseIndicesOrMasksDiffer) {
  const TensorId table = tensor({16, 4, 1, 1});
  for (const int64_t row : {0, 0, 0, 0, 3, 3, 3}) {
    node("GET_ROWS", {table, indices(Type::i32, {1, 1, 1, 1}, {row})}, tensor({16, 1, 1, 1}));
  }
  for (const float last : {0.0F, 0.0F, 0.0F, 0.0F, -INFINITY}) {
    node("SOFT_MAX", {floats({1, 2}), floats({0, last})}, tensor({2, 1, 1, 1}), test::SoftMaxParameters{});
  }
  options_.mode = Mode::sampled;
  EXPECT_EQ(timed_launches(run()),
            "TTT-TTT"
            "TT--T");
}

TEST_F(Execution, RefusesRowIndicesThatNoKernelCouldFollow) {
  const Shape two_rows{4, 2, 1, 1};
  const TensorId table = tensor({4, 3, 1, 1}, Type::f32, "table");
  const auto expect_refusal = [&](const std::string& op, Type type, int64_t index,
                                  const std::string& message) {
    const TensorId list = indices(type, {2, 1, 1, 1}, {1, index});
    graph.nodes = {op == "GET_ROWS" ? Node{"it", op, {table, list}, tensor(two_rows)}
                                    : Node{"it", op, {tensor(two_rows), list}, alias(table)}};
    EXPECT_THAT([&] { run(); }, ThrowsMessage<std::invalid_argument>(HasSubstr(message)));
  };
  expect_refusal("GET_ROWS", Type::i32, 3, "node 'it' (GET_ROWS): index 1 is 3, but 'table' has 3 rows");
  expect_refusal("GET_ROWS", Type::i32, -1, "index 1 is -1");
  expect_refusal("SET_ROWS", Type::i64, int64_t{1} << 32, "index 1 is 4294967296");
  expect_refusal("SET_ROWS", Type::i64, 1, "written twice");
}

}  // namespace
}  // namespace etsim::runtime
