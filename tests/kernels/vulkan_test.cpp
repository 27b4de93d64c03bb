// Each shader against the host, and the device's limits. Any message of the validation layers throws.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <numeric>

#include "tests/kernels/random_nodes.hpp"
#include "tests/kernels/vulkan_check.hpp"
#include "tests/support/refusal.hpp"

namespace etsim::test {
namespace {

using kernels::vulkan::Reduction;
using kernels::vulkan::Variant;
using runtime::Shape;
using runtime::TensorId;
using runtime::Type;
using runtime::VulkanBackend;
using testing::HasSubstr;

std::string failure_of(VulkanBackend& backend, const GraphBuilder& builder) {
  return check_on_vulkan(backend, builder.graph, builder.contents).failure;
}

void expect_right_imported_and_staged(const GraphBuilder& builder) {
  for (const bool imports : {true, false}) {
    VulkanBackend backend({.import_host_memory = imports, .validation_layers = true});
    EXPECT_EQ(failure_of(backend, builder), "") << (imports ? "imported" : "staged");
  }
}

// Without the builder's random numbers, which are slow by the million.
TensorId zeros(GraphBuilder& builder, const Shape& ne, Type type = Type::f32) {
  const TensorId id = builder.tensor({0, 1, 1, 1}, type);
  runtime::Tensor& tensor = builder.graph.tensors[id];
  tensor.ne = ne;
  tensor.nb = runtime::contiguous_strides(type, ne);
  builder.contents[id].resize(tensor.bytes());
  return id;
}

class VulkanShader : public testing::TestWithParam<RandomNode> {
 protected:
  static GraphBuilder graph_of(uint32_t seed) {
    GraphBuilder builder(seed);
    GetParam().add_to(builder);
    return builder;
  }
};

TEST_P(VulkanShader, AgreesWithTheHostOnRandomShapes) {
  VulkanBackend backend({.validation_layers = true});
  for (uint32_t seed = 0; seed < 30; ++seed)
    EXPECT_EQ(failure_of(backend, graph_of(seed)), "") << "seed " << seed;
}

// A shader that strays from its tile's footprint reads bytes that were never copied.
TEST_P(VulkanShader, AgreesInSmallTilesRunAsOnAGpu) {
  constexpr uint64_t kWindow = 6000;
  VulkanBackend backend({.import_host_memory = false,
                         .validation_layers = true,
                         .window_bytes = kWindow,
                         .variant = Variant{64, Reduction::subgroup}});
  int cut = 0;
  for (uint32_t seed = 0; seed < 30; ++seed) {
    const GraphBuilder builder = graph_of(seed);
    try {
      EXPECT_EQ(failure_of(backend, builder), "") << "seed " << seed;
    } catch (const runtime::BeyondVulkanLimits&) {
      continue;  // one row with wide strides
    }
    const auto is_cut = [](const runtime::Tensor& tensor) {
      return tensor.view_of && tensor.bytes() > kWindow;
    };
    if (std::ranges::any_of(builder.graph.tensors, is_cut)) ++cut;
  }
  EXPECT_GE(cut, 2);
}

INSTANTIATE_TEST_SUITE_P(Every, VulkanShader, testing::ValuesIn(random_nodes().begin(), random_nodes().end()),
                         testing::PrintToStringParamName());

TEST(VulkanVariants, ATreeAddsUpAlike) {
  GraphBuilder builder;
  const Shape shape{301, 3, 2, 1};
  builder.node("NORM", {builder.tensor(shape)}, builder.tensor(shape), NormParameters{});
  builder.node("SOFT_MAX", {builder.tensor(shape)}, builder.tensor(shape), SoftMaxParameters{});
  builder.node("MUL_MAT", {builder.tensor({1024, 11, 1, 1}, Type::f16), builder.tensor({1024, 1, 1, 1})},
               builder.tensor({11, 1, 1, 1}));
  builder.node("FLASH_ATTN_EXT",
               {builder.tensor({16, 2, 2, 1}), builder.tensor({16, 70, 1, 1}, Type::f16),
                builder.tensor({72, 70, 1, 1}, Type::f16)},
               builder.tensor({72, 2, 2, 1}), FlashAttentionParameters{0.25F});
  VulkanBackend backend({.validation_layers = true, .variant = Variant{32, Reduction::tree}});
  EXPECT_EQ(failure_of(backend, builder), "");
}

TEST(VulkanHalves, ConvertExactlyAsTheHostDoes) {
  std::vector<uint16_t> halves;
  for (uint32_t half = 0; half <= 0xffff; ++half) {
    if ((half & 0x7fff) <= 0x7c00) halves.push_back(half);
  }
  const Shape shape{std::ssize(halves), 1, 1, 1};
  GraphBuilder builder;
  const TensorId x = zeros(builder, shape, Type::f16);
  std::memcpy(builder.contents[x].data(), halves.data(), builder.contents[x].size());
  builder.node("CPY", {x}, zeros(builder, shape));
  builder.node("CPY", {x}, zeros(builder, shape, Type::f16));
  VulkanBackend backend({.validation_layers = true});
  EXPECT_EQ(failure_of(backend, builder), "");

  GraphBuilder narrowing;
  const float infinity = std::numeric_limits<float>::infinity();
  const TensorId floats = narrowing.floats({1 + 0x1p-11F, 1 + 0x3p-11F, std::nextafter(1 + 0x1p-11F, 2.0F),
                                            65519, 65520, 1e6F, -infinity, NAN, 0x1p-14F, 1e-5F, -0.0F});
  const TensorId result = narrowing.node("CPY", {floats}, narrowing.tensor({11, 1, 1, 1}, Type::f16));
  backend.run(narrowing.graph, plan_all(backend, narrowing.graph)[0],
              addresses_in(narrowing.graph, narrowing.contents));
  halves.resize(11);
  std::memcpy(halves.data(), narrowing.contents[result].data(), narrowing.contents[result].size());
  EXPECT_THAT(halves, testing::ElementsAre(0x3c00, 0x3c02, 0x3c01, 0x7bff, 0x7c00, 0x7c00, 0xfc00, 0x7e00,
                                           0x0400, 0, 0x8000));
}

// The rows start and end in the middle of a word, between NaNs.
TEST(VulkanNeighbours, OfOddHalfRowsAreNeitherChangedNorRead) {
  GraphBuilder builder;
  const TensorId cache = builder.tensor({64, 1, 1, 1}, Type::f16);
  std::ranges::fill(builder.contents[cache], std::byte{0xff});
  const TensorId table = builder.view(cache, {7, 8, 1, 1}, 2);
  builder.node("SET_ROWS",
               {builder.tensor({7, 3, 1, 1}), builder.indices(Type::i64, {3, 1, 1, 1}, {5, 1, 3})}, table);
  const TensorId written = builder.view(cache, {7, 3, 1, 1}, {2, 28, 84, 84}, 16);
  builder.node("MUL_MAT", {written, builder.tensor({7, 1, 1, 1})}, builder.tensor({3, 1, 1, 1}));
  expect_right_imported_and_staged(builder);
}

TEST(VulkanAttention, IgnoresMaskedPositionsWhateverTheyHold) {
  const float hidden = -std::numeric_limits<float>::infinity();
  GraphBuilder builder;
  const TensorId cache = builder.tensor({8, 3, 1, 1}, Type::f16);
  std::fill_n(builder.contents[cache].begin() + 16, 16, std::byte{0xff});
  const TensorId mask = builder.view(builder.floats({0, hidden, 0, hidden, hidden, hidden}), {3, 2, 1, 1});
  builder.node("FLASH_ATTN_EXT", {builder.tensor({8, 2, 1, 1}), cache, cache, mask},
               builder.tensor({8, 1, 2, 1}), FlashAttentionParameters{});
  VulkanBackend backend({.validation_layers = true});
  EXPECT_EQ(failure_of(backend, builder), "");
}

TEST(VulkanActivations, HoldOverTheWholeRange) {
  GraphBuilder builder;
  for (const Activation activation : {Activation::gelu, Activation::silu}) {
    for (const float size : {1e-10F, 0.5F, 3.0F, 100.0F, 1e15F}) {
      builder.node("UNARY", {builder.floats({-size, size, 0})}, builder.tensor({3, 1, 1, 1}),
                   UnaryParameters{activation});
    }
  }
  VulkanBackend backend({.validation_layers = true});
  EXPECT_EQ(failure_of(backend, builder), "");
}

TEST(VulkanLimits, AGridPast65535Workgroups) {
  constexpr int64_t kVocabulary = 8 * 65'535 + 11;  // a workgroup of this variant has eight rows
  GraphBuilder builder;
  const TensorId weights =
      builder.view(builder.tensor({1024, 1, 1, 1}), {1, 1021, kVocabulary / 1021 + 1, 1}, {4, 4, 0, 0});
  const TensorId rows = builder.node("CONT", {weights}, zeros(builder, builder.graph.tensors[weights].ne));
  builder.node("MUL_MAT", {builder.view(rows, {1, kVocabulary, 1, 1}), builder.floats({1.5F})},
               zeros(builder, {kVocabulary, 1, 1, 1}));
  for (const bool two_dimensions : {true, false}) {
    VulkanBackend backend({.two_dimensional_grid = two_dimensions,
                           .validation_layers = true,
                           .variant = Variant{8, Reduction::subgroup}});
    EXPECT_EQ(failure_of(backend, builder), "");
  }
}

TEST(VulkanLimits, ATensorPastTheBindingLimit) {
  constexpr int64_t kRows = 40;
  constexpr uint64_t kStride = 4 << 20;
  GraphBuilder builder;
  const TensorId arena = zeros(builder, {kRows * kStride / 4, 1, 1, 1});
  const TensorId table = builder.view(arena, {64, kRows, 1, 1}, {4, kStride, 0, 0}, 16);
  for (int64_t row = 0; row < kRows; ++row) {
    std::ranges::copy(builder.contents[builder.tensor({64, 1, 1, 1})],
                      &builder.contents[arena][16 + row * kStride]);
  }
  ASSERT_GT(builder.graph.tensors[table].bytes(), 128 << 20);
  builder.node("MUL_MAT", {table, builder.tensor({64, 1, 1, 1})}, builder.tensor({kRows, 1, 1, 1}));
  builder.node("GET_ROWS", {table, builder.indices(Type::i32, {3, 1, 1, 1}, {kRows - 1, 0, 7})},
               builder.tensor({64, 3, 1, 1}));
  expect_right_imported_and_staged(builder);
}

// lavapipe cuts an invocation's loops short after 65,535 iterations, and a plain sum of equal terms drifts.
TEST(VulkanLimits, ARowOfThreeMegabytes) {
  const Shape shape{786'432, 1, 1, 1};
  GraphBuilder builder;
  const TensorId x = builder.view(builder.floats({0.1F}), shape, {0, 0, 0, 0});
  const TensorId result = builder.node("RMS_NORM", {x}, zeros(builder, shape), NormParameters{0});
  VulkanBackend backend({.validation_layers = true});
  backend.run(builder.graph, plan_all(backend, builder.graph)[0],
              addresses_in(builder.graph, builder.contents));
  float last = 0;
  std::memcpy(&last, &builder.contents[result][4 * (shape[0] - 1)], sizeof last);
  EXPECT_NEAR(last, 1, 2e-6);
}

TEST(VulkanErrors, NameTheNode) {
  VulkanBackend backend({.validation_layers = true, .window_bytes = 1000});
  const auto error_of = [&](GraphBuilder& builder) {
    const Contents before = builder.contents;
    std::string error = refusal([&] {
      backend.run(builder.graph, plan_all(backend, builder.graph)[0],
                  addresses_in(builder.graph, builder.contents));
    });
    EXPECT_EQ(builder.contents, before);
    return error;
  };
  GraphBuilder wide;
  wide.node("RMS_NORM", {wide.tensor({300, 2, 1, 1})}, wide.tensor({300, 2, 1, 1}, Type::f32, "wide"),
            NormParameters{});
  EXPECT_EQ(error_of(wide),
            "node 'wide' (RMS_NORM): one result needs 1200 bytes of one operand, but a Vulkan binding holds "
            "at most 1000");
  GraphBuilder outside;
  outside.node("GET_ROWS", {outside.tensor({4, 2, 1, 1}), outside.indices(Type::i32, {2, 1, 1, 1}, {1, 2})},
               outside.tensor({4, 2, 1, 1}, Type::f32, "rows"));
  EXPECT_EQ(error_of(outside), "node 'rows' (GET_ROWS): index 1 is 2, but the table has 2 rows");
}

TEST(VulkanErrors, AMessageOfTheValidationLayersThrows) {
  GraphBuilder builder;
  builder.node("RMS_NORM", {builder.tensor({8, 1, 1, 1})}, builder.tensor({8, 1, 1, 1}), NormParameters{});
  VulkanBackend backend({.validation_layers = true, .variant = Variant{4096, Reduction::serial}});
  EXPECT_THAT(refusal([&] { failure_of(backend, builder); }),
              HasSubstr("the Vulkan validation layers report"));
}

TEST(VulkanErrorsDeathTest, NoDriverIsNamedAsTheCause) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto open_without_drivers = [] {
    setenv("VK_DRIVER_FILES", "/nonexistent.json", 1);
    try {
      const VulkanBackend backend;
    } catch (const runtime::NoVulkanDevice& error) {
      std::fputs(error.what(), stderr);
      std::exit(2);
    }
  };
  EXPECT_EXIT(open_without_drivers(), testing::ExitedWithCode(2), "no Vulkan driver is installed");
}

}  // namespace
}  // namespace etsim::test
