// The chip, the host and Vulkan together: they agree, and the one that is made wrong is named.
#include <gmock/gmock.h>

#include "runtime/execute/whole_graph.hpp"
#include "tests/support/random_graph.hpp"

namespace etsim::runtime {
namespace {

using testing::HasSubstr;

// Spoils one element of each result.
class WrongHost : public HostPath {
 public:
  double run(const Graph& graph, std::span<const size_t> nodes, const AddressOf& host_address) override {
    const double seconds = HostPath::run(graph, nodes, host_address);
    *reinterpret_cast<float*>(host_address(graph.nodes[nodes.back()].result)) += 0.5F;
    return seconds;
  }
};

// A tree of 24 invocations leaves terms out of the sum.
std::shared_ptr<VulkanPath> wrong_vulkan() {
  return std::make_shared<VulkanPath>(VulkanOptions{.variant = {{24, kernels::vulkan::Reduction::tree}}});
}

class ThreeWays : public testing::Test, protected test::GraphBuilder {
 protected:
  void SetUp() override {
    node("RMS_NORM", {tensor(kRow)}, tensor(kRow, Type::f32, "norm"), test::NormParameters{});
  }

  // The test plays the chip's kernel.
  std::string failure(ReferencePaths paths, ReferencePath&& chip = HostPath()) {
    Executor executor(device_, graph);
    fill(executor);
    Reference reference(graph, executor.memory(), std::move(paths));
    const KernelLaunch launch = BuiltInKernels().launches(graph, {}).front();
    reference.expect(launch);
    chip.run(graph, launch.nodes, executor.memory().host_addresses());
    return reference.check(true).failure;
  }

  void fill(Executor& executor) {
    executor.fill_inputs(
        [&](TensorId id, std::span<std::byte> bytes) { std::ranges::copy(contents.at(id), bytes.begin()); });
  }

  static constexpr Shape kRow{512, 1, 1, 1};
  Device device_{test::chip_of(1)};
  std::shared_ptr<HostPath> host_ = std::make_shared<HostPath>();
  std::shared_ptr<VulkanPath> vulkan_ = std::make_shared<VulkanPath>();
};

TEST_F(ThreeWays, TheTwoThatAgreeNameTheThird) {
  EXPECT_EQ(failure({host_, vulkan_}), "");
  EXPECT_THAT(
      failure({host_, vulkan_}, WrongHost()),
      HasSubstr(
          "node 'norm' (RMS_NORM): the chip's kernel is wrong, since the host's SIMD and Vulkan agree"));
  EXPECT_THAT(failure({std::make_shared<WrongHost>(), vulkan_}),
              HasSubstr("the host's SIMD is wrong, since"));
  EXPECT_THAT(failure({host_, wrong_vulkan()}), HasSubstr("Vulkan is wrong, since"));
  EXPECT_THAT(failure({host_, wrong_vulkan()}, WrongHost()), HasSubstr("disagree too"));
}

TEST_F(ThreeWays, VulkanAloneIsAReferenceToo) {
  EXPECT_EQ(failure({vulkan_}), "");
  EXPECT_THAT(failure({vulkan_}, WrongHost()), HasSubstr("element [0, 0, 0, 0]"));
}

TEST_F(ThreeWays, VulkansOwnRunOfTheGraphIsCheckedAgainstTheHost) {
  Executor executor(device_, graph);
  fill(executor);
  EXPECT_EQ(run_on_vulkan(graph, executor.memory(), *vulkan_).failure, "");
  EXPECT_THAT(run_on_vulkan(graph, executor.memory(), *wrong_vulkan()).failure,
              HasSubstr("node 'norm' (RMS_NORM): in Vulkan's"));
}

TEST_F(ThreeWays, SeededRandomGraphsAgree) {
  for (uint32_t seed = 1; seed <= 12; ++seed) {
    test::GraphBuilder builder(seed);
    test::add_random_graph(builder);
    test::RunOptions options;
    options.optimisations = *find_kernel_set(seed % 2 == 0 ? "fused" : "generic");
    options.paths = {host_, vulkan_};
    options.mode = Mode::untimed;
    const test::GraphRun run = test::run_graph(device_, builder, options);
    ASSERT_EQ(run.failure(), "") << "seed " << seed;
    EXPECT_EQ(run.launches.back().checks.size(), 2);
  }
}

}  // namespace
}  // namespace etsim::runtime
