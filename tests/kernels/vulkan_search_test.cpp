// The search over workgroup widths and reductions. The shaders really run, but the times are made up.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>

#include "kernels/vulkan/device.hpp"
#include "runtime/vulkan/jobs.hpp"
#include "runtime/vulkan/search.hpp"
#include "tests/kernels/vulkan_check.hpp"
#include "tests/kernels/vulkan_graphs.hpp"

namespace etsim::test {
namespace {

using kernels::vulkan::Reduction;
using kernels::vulkan::Variant;
using testing::ElementsAre;

constexpr Variant kUsual{8, Reduction::subgroup};
constexpr Variant kRight{16, Reduction::tree};
constexpr Variant kWrong{24, Reduction::tree};  // halving 3 loses a partial sum

class VulkanSearch : public testing::Test {
 protected:
  GraphBuilder builder_ = heads_graph({200, 3, 1, 1}, {.norm = true});
  kernels::vulkan::Device device_{{.validation_layers = true}};
  kernels::vulkan::Job job_ = runtime::vulkan::job_of(builder_.graph, {"", {0, 1}, {1}},
                                                      addresses_in(builder_.graph, builder_.contents));
};

TEST_F(VulkanSearch, RejectsAWrongVariantHoweverFast) {
  const Contents before = builder_.contents;
  const auto found =
      runtime::vulkan::search(job_, kUsual, std::array{kWrong, kRight}, [&](const Variant& variant) {
        device_.run(job_, variant);
        return 1.0 / variant.width;
      });
  EXPECT_EQ(found.fastest, kRight);
  EXPECT_THAT(found.rejected, ElementsAre(kWrong));
  EXPECT_EQ(builder_.contents, before);
}

TEST_F(VulkanSearch, RejectsAVariantThatWritesNothing) {
  device_.run(job_, kUsual);  // so that the right result is there already
  const auto found = runtime::vulkan::search(job_, kUsual, std::array{kRight}, [&](const Variant& variant) {
    return variant == kUsual ? 1 + device_.run(job_, variant) : 0;
  });
  EXPECT_EQ(found.fastest, kUsual);
  EXPECT_THAT(found.rejected, ElementsAre(kRight));
}

TEST_F(VulkanSearch, ItsOwnCandidatesAreFewAndAllRight) {
  const std::vector<Variant> candidates = other_variants(job_, device_.limits());
  EXPECT_THAT(candidates, testing::SizeIs(testing::AllOf(testing::Ge(3), testing::Le(12))));
  const auto found =
      runtime::vulkan::search(job_, default_variant(job_, device_.limits()), candidates,
                              [&](const Variant& variant) { return device_.run(job_, variant); });
  EXPECT_THAT(found.rejected, testing::IsEmpty());
}

TEST(VulkanTuning, LeavesANodeThatWorksInPlaceRunOnce) {
  GraphBuilder builder;
  const runtime::TensorId x = builder.tensor({50, 3, 1, 1});
  builder.node("ADD", {x, builder.tensor({50, 1, 1, 1})}, builder.alias(x));
  runtime::VulkanBackend backend({.tune = true, .validation_layers = true});
  EXPECT_EQ(check_on_vulkan(backend, builder.graph, builder.contents).failure, "");
}

TEST_F(VulkanSearch, AWrongVariantThatIsForcedFailsTheHostsCheck) {
  runtime::VulkanBackend backend({.validation_layers = true, .variant = kWrong});
  EXPECT_THAT(check_on_vulkan(backend, builder_.graph, builder_.contents).failure,
              testing::StartsWith("rms_norm+mul: 'scaled': element"));
}

}  // namespace
}  // namespace etsim::test
