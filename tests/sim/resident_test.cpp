// The resident kernel: right under any aliasing and any latencies, and judged at each of its barriers.
#include <gmock/gmock.h>

#include <set>

#include "runtime/plan/schedule.hpp"
#include "sim/check/checker.hpp"
#include "soc/timing/perturbation.hpp"
#include "tests/sim/program.hpp"
#include "tests/support/random_graph.hpp"

namespace etsim::test {
namespace {

using runtime::Shape;
using runtime::TensorId;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

RunOptions with_kernels(std::string_view set) {
  RunOptions options;
  options.optimisations = runtime::find_kernel_set(set).value();
  return options;
}

TEST(ResidentKernel, GivesTheBitsOfSeparateLaunchesUnderAnyLatencies) {
  for (uint32_t chip = 0; chip < 6; ++chip) {
    runtime::Device device(soc::perturbed(chip_of(3), chip));
    for (uint32_t seed = 7 * chip; seed < 7 * (chip + 1); ++seed) {
      SCOPED_TRACE(seed);
      GraphBuilder builder(seed);
      add_random_graph(builder);
      RunOptions options = with_kernels(seed % 3 == 0 ? "generic" : "fused");
      options.shire_mask = seed % 7 + 1;
      const GraphRun separate = run_graph(device, builder, options);
      ASSERT_EQ(separate.failure(), "");

      sim::check::Checker checker;
      options.optimisations.one_launch = options.optimisations.weight_prefetch = true;
      options.watcher = &checker;
      const GraphRun resident = run_graph(device, builder, options);
      EXPECT_EQ(resident.failure(), "");
      EXPECT_THAT(resident.kernels(), ElementsAre("resident"));
      EXPECT_EQ(resident.outputs, separate.outputs);
      for (const sim::Finding& finding : checker.findings()) ADD_FAILURE() << describe(finding);
    }
  }
}

// x is rewritten in place again and again, so that only the last result is there at the end.
GraphBuilder chain_in_place(int64_t length) {
  GraphBuilder builder;
  TensorId x = builder.tensor({length, 1, 1, 1});
  for (const std::string name : {"first", "second", "third"}) {
    const TensorId next = builder.alias(x);
    builder.graph.tensors[next].name = name;
    x = builder.node(name == "second" ? "MUL" : "ADD", {x, builder.tensor({length, 1, 1, 1})}, next);
  }
  builder.output(x);
  return builder;
}

TEST(ResidentKernel, EvictsRangesAndTheWholeL2Alike) {
  runtime::Device device(chip_of(2));
  for (const int64_t length : {1000, 60'000}) {
    const GraphBuilder builder = chain_in_place(length);
    const GraphRun run = run_graph(device, builder, with_kernels("generic+one-launch"));
    EXPECT_EQ(run.failure(), "");
    EXPECT_EQ(run.outputs, run_on_host(builder));
  }
}

class WrongAtFirstNode : public runtime::HostPath {
 public:
  double run(const runtime::Graph& graph, std::span<const size_t> nodes,
             const runtime::AddressOf& host_address) override {
    const double seconds = HostPath::run(graph, nodes, host_address);
    if (nodes.back() == 0) *reinterpret_cast<float*>(host_address(graph.nodes[0].result)) += 1;
    return seconds;
  }
};

TEST(ResidentKernel, IsJudgedBeforeALaterNodeOverwritesAResult) {
  runtime::Device device(chip_of(2));
  for (const bool timed : {true, false}) {
    RunOptions options = with_kernels("resident");
    options.paths = {std::make_shared<WrongAtFirstNode>()};
    options.mode = timed ? runtime::Mode::timed : runtime::Mode::untimed;
    EXPECT_THAT(run_graph(device, chain_in_place(256), options).failure(),
                HasSubstr("node 'first' (ADD): element [0"));
  }
}

TEST(ResidentSchedule, PutsStepsTogetherUnlessTheyShareAWrittenLine) {
  const auto phases_with_second_result_at = [](uint64_t offset) {
    GraphBuilder builder;
    const Shape shape{8, 1, 1, 1};
    const TensorId arena = builder.tensor({64, 1, 1, 1});
    const TensorId x = builder.tensor(shape);
    const TensorId first = builder.node("CONT", {x}, builder.view(arena, shape));
    builder.node("CONT", {first}, builder.tensor(shape));
    builder.node("CONT", {x}, builder.view(arena, shape, offset));
    std::vector<std::vector<size_t>> nodes;
    for (const auto& phase : schedule(builder.graph, plan(builder.graph, {}))) {
      nodes.emplace_back();
      for (const runtime::PlannedLaunch& step : phase) nodes.back().push_back(step.nodes.front());
    }
    return nodes;
  };
  EXPECT_THAT(phases_with_second_result_at(64), ElementsAre(ElementsAre(0, 2), ElementsAre(1)));
  EXPECT_THAT(phases_with_second_result_at(32), ElementsAre(ElementsAre(0), ElementsAre(1), ElementsAre(2)));
}

class Resident : public ProgramTest {
 protected:
  Outcome tiny_llama(std::vector<std::string> options) const {
    options.insert(options.begin(), {"run", source_path("tests/data/tiny-llama.json"), "--layers", "2",
                                     "--reference", "simd", "--set", "chip.shires=2"});
    return etsim(options);
  }
};

TEST_F(Resident, RunsATokenInOneLaunchWhosePhasesAddUp) {
  const Outcome run = tiny_llama({"--kernels", "resident", "--check"});
  ASSERT_EQ(run.status, 0) << run.errors;
  ASSERT_EQ(run.list("launches").size(), 1);
  uint64_t cycles = 0;
  for (const boost::json::value& phase : run.json.at_pointer("/launches/0/phases").as_array()) {
    cycles += phase.at("kernel_cycles").to_number<uint64_t>();
  }
  EXPECT_EQ(cycles, run.at("/kernel_cycles"));
  EXPECT_THAT(run.list("notes"), IsEmpty());
  EXPECT_THAT(run.output, HasSubstr("between two chip barriers"));
  // Being watched by the host costs nothing.
  EXPECT_EQ(etsim({"run", source_path("tests/data/tiny-llama.json"), "--layers", "2", "--reference", "none",
                   "--set", "chip.shires=2", "--kernels", "resident", "--threads", "1"})
                .at("/cycles"),
            run.at("/cycles"));
  EXPECT_EQ(tiny_llama({"--kernels", "resident", "--untimed"}).status, 0);
}

TEST_F(Resident, EachSeedPerturbsTheLatenciesInItsOwnWay) {
  std::set<uint64_t> cycles;
  for (const std::string seed : {"1", "2", "2"}) {
    const Outcome run = tiny_llama({"--kernels", "resident", "--check", "--set", "perturb=" + seed});
    EXPECT_EQ(run.status, 0) << run.errors;
    cycles.insert(run.at("/cycles"));
  }
  EXPECT_EQ(cycles.size(), 2);
  expect_refusal({"run", "--set", "perturb=yes"}, "perturb takes a seed");
}

TEST_F(Resident, ASetsNameMayCarrySwitches) {
  EXPECT_EQ(tiny_llama({"--kernels", "resident+no-one-launch+no-q8-dot"}).at("/cycles"),
            tiny_llama({"--disable", "q8-dot"}).at("/cycles"));
  expect_refusal({"run", "--kernels", "fused+no-such-thing"}, "+no-SWITCH");
}

TEST_F(Resident, ASmallScratchpadRefusesItAndLeavesFusedItsChains) {
  const Outcome fused = tiny_llama({"--set", "l2.scratchpad_kib=64"});
  EXPECT_EQ(fused.status, 0) << fused.errors;
  EXPECT_THAT(fused.output, HasSubstr("no tuned kernel: l2.scratchpad_kib is below 2049"));
  expect_refusal({"run", "rms-norm-2048", "--kernels", "resident", "--set", "l2.scratchpad_kib=64"},
                 "below 2049");
}

}  // namespace
}  // namespace etsim::test
