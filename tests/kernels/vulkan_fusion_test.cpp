// What the Vulkan path fuses and what it must not, on chains, random graphs and the shipped traces.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <set>

#include "tests/kernels/vulkan_check.hpp"
#include "tests/kernels/vulkan_graphs.hpp"
#include "tests/support/kernel.hpp"
#include "tests/support/random_graph.hpp"
#include "workloads/input/json_input.hpp"
#include "workloads/trace/trace_reader.hpp"

namespace etsim::test {
namespace {

using runtime::Shape;
using runtime::TensorId;
using runtime::Type;
using runtime::VulkanBackend;
using runtime::VulkanOptions;
using testing::ElementsAre;
using Shaders = std::vector<std::string>;

constexpr Shape kHeads{22, 5, 3, 1};
constexpr Shape kMatrixVector{64, 21, 1, 1};
constexpr HeadParts kWholeChain{.norm = true, .rope = true, .cache = true};
constexpr ProductParts kFeedForward{.norm = true, .gate = Activation::silu};

// A graph from vulkan_graphs.hpp, to be changed by the names of its tensors.
struct Chain : GraphBuilder {
  explicit Chain(GraphBuilder builder) : GraphBuilder(std::move(builder)) {}

  TensorId id(std::string_view name) const {
    return std::ranges::find(graph.tensors, name, &runtime::Tensor::name) - graph.tensors.begin();
  }
  runtime::Tensor& operator[](std::string_view name) { return graph.tensors.at(id(name)); }
  std::vector<TensorId>& sources_of(std::string_view name) {
    return std::ranges::find(graph.nodes, name, &runtime::Node::name)->sources;
  }

  Chain& place(std::string_view name, std::string_view over, uint64_t offset = 0) {
    (*this)[name].view_of = id(over);
    (*this)[name].offset = offset;
    return *this;
  }

  Chain& read_later(std::string_view name) {
    const Shape shape = (*this)[name].ne;
    node("CONT", {id(name)}, tensor(shape));
    return *this;
  }
};

Chain heads(const HeadParts& parts) { return Chain(heads_graph(kHeads, parts)); }
Chain product(const ProductParts& parts) { return Chain(product_graph(kMatrixVector, Type::f32, parts)); }

Shaders checked(VulkanBackend& backend, const GraphBuilder& builder) {
  const VulkanRun run = check_on_vulkan(backend, builder.graph, builder.contents);
  EXPECT_EQ(run.failure, "");
  return run.shaders;
}

class VulkanFusion : public testing::Test {
 protected:
  Shaders shaders_of(const GraphBuilder& builder) { return checked(backend_, builder); }

  VulkanBackend backend_{{.validation_layers = true}};
};

TEST_F(VulkanFusion, EachChainOfHeadsIsOneDispatch) {
  EXPECT_THAT(shaders_of(heads({.norm = true})), ElementsAre("rms_norm+mul"));
  EXPECT_THAT(shaders_of(heads({.rope = true, .cache = true})), ElementsAre("rope+set_rows"));
  EXPECT_THAT(shaders_of(heads({.norm = true, .rope = true})), ElementsAre("rms_norm+mul+rope"));
  EXPECT_THAT(shaders_of(heads(kWholeChain)), ElementsAre("rms_norm+mul+rope+set_rows"));
  EXPECT_THAT(shaders_of(heads_graph({131, 1, 2, 1}, kWholeChain)),
              ElementsAre("rms_norm+mul+rope+set_rows"));
  EXPECT_THAT(
      shaders_of(
          heads({.norm = true, .rope = true}).place("norm", "x").place("scaled", "x").place("rotated", "x")),
      ElementsAre("rms_norm+mul+rope"));
}

TEST_F(VulkanFusion, EachChainOfProductsIsOneDispatch) {
  for (const auto& [type, depth] : {std::pair{Type::q8_0, 96}, {Type::f16, 77}, {Type::f32, 64}}) {
    const Shape shape{depth, 75, 1, 1};
    EXPECT_THAT(shaders_of(product_graph(shape, type, {.norm = true, .residual = true})),
                ElementsAre("rms_norm+mul+mul_mat+add"));
    EXPECT_THAT(shaders_of(product_graph(shape, type, kFeedForward)),
                ElementsAre("rms_norm+mul+mul_mat+mul_mat+glu"));
  }
  const Shape columns{64, 21, 6, 1};
  EXPECT_THAT(shaders_of(product_graph(columns, Type::f32, {.norm = true, .gate = Activation::gelu})),
              ElementsAre("rms_norm+mul", "mul_mat+mul_mat+glu"));
  EXPECT_THAT(
      shaders_of(Chain(product_graph(columns, Type::f32, {.residual = true})).place("sum", "residual")),
      ElementsAre("mul_mat+add"));
}

TEST_F(VulkanFusion, OperandsMayComeInEitherOrder) {
  Chain chain = product(kFeedForward);
  std::ranges::reverse(chain.sources_of("scaled"));
  std::ranges::reverse(chain.sources_of("gated"));
  EXPECT_THAT(shaders_of(chain), ElementsAre("rms_norm+mul+mul_mat+mul_mat+glu"));
  Chain sum = product({.residual = true});
  std::ranges::reverse(sum.sources_of("sum"));
  EXPECT_THAT(shaders_of(sum), ElementsAre("mul_mat+add"));
}

TEST_F(VulkanFusion, WhatIsReadLaterIsWritten) {
  EXPECT_THAT(shaders_of(heads(kWholeChain).read_later("norm")),
              ElementsAre("rms_norm", "mul", "rope+set_rows", "cont"));
  EXPECT_THAT(shaders_of(heads(kWholeChain).read_later("scaled")),
              ElementsAre("rms_norm+mul", "rope+set_rows", "cont"));
  EXPECT_THAT(shaders_of(heads(kWholeChain).read_later("rotated")),
              ElementsAre("rms_norm+mul+rope", "set_rows", "cont"));
  EXPECT_THAT(shaders_of(product({.gate = Activation::silu}).read_later("up")),
              ElementsAre("mul_mat", "mul_mat", "glu", "cont"));
  Chain output = product({.residual = true});
  output["product"].is_output = true;
  EXPECT_THAT(shaders_of(output), ElementsAre("mul_mat", "add"));
}

TEST_F(VulkanFusion, AProductStoresItsNormForTheOthers) {
  const Chain chain = product({.norm = true}).read_later("scaled");
  EXPECT_THAT(shaders_of(chain), ElementsAre("rms_norm+mul+mul_mat", "cont"));
  EXPECT_THAT(plan_all(backend_, chain.graph)[0].written, ElementsAre(1, 2));
  EXPECT_THAT(plan_all(backend_, product({.norm = true}).graph)[0].written, ElementsAre(2));
  // Other workgroups are still reading x.
  EXPECT_THAT(shaders_of(product({.norm = true}).place("scaled", "x").read_later("scaled")),
              ElementsAre("rms_norm+mul", "mul_mat", "cont"));
}

TEST_F(VulkanFusion, NoResultOverwritesWhatAnotherItemReads) {
  EXPECT_THAT(shaders_of(product({.norm = true}).place("product", "x")),
              ElementsAre("rms_norm+mul", "mul_mat"));
  EXPECT_THAT(shaders_of(product({.residual = true}).place("sum", "x", 8)), ElementsAre("mul_mat", "add"));
  EXPECT_THAT(shaders_of(product({.gate = Activation::silu}).place("gated", "up weights")),
              ElementsAre("mul_mat", "mul_mat", "glu"));
  Chain transposed = heads({.norm = true, .rope = true}).place("rotated", "x");
  transposed["rotated"].nb = {4, 4 * kHeads[0] * kHeads[2], 4 * kHeads[0], 0};
  EXPECT_THAT(shaders_of(transposed), ElementsAre("rms_norm+mul", "rope"));
  Chain cached = heads({.rope = true, .cache = true});
  cached.graph.nodes[0].sources[0] =
      cached.view(cached.id("cache"), kHeads, {4, 4 * kHeads[0], 4 * kHeads[0] * kHeads[1], 0});
  cached.graph.tensors.back().type = Type::f32;
  EXPECT_THAT(shaders_of(cached), ElementsAre("rope", "set_rows"));
}

TEST_F(VulkanFusion, NodesThatOnlyLookLikeAChainStayApart) {
  Chain squared = heads({.norm = true});
  squared.sources_of("scaled")[1] = squared.id("norm");
  EXPECT_THAT(shaders_of(squared), ElementsAre("rms_norm", "mul"));
  Chain repeated = heads({.norm = true});
  repeated["norm weights"].ne[0] /= 2;
  EXPECT_THAT(shaders_of(repeated), ElementsAre("rms_norm", "mul"));
  Chain other_x = product({.gate = Activation::silu});
  other_x.sources_of("up")[1] = other_x.tensor({kMatrixVector[0], 1, 1, 1});
  EXPECT_THAT(shaders_of(other_x), ElementsAre("mul_mat", "mul_mat", "glu"));
  Chain other_type = product({.gate = Activation::silu});
  other_type.sources_of("up")[0] = other_type.tensor(kMatrixVector, Type::f16);
  EXPECT_THAT(shaders_of(other_type), ElementsAre("mul_mat", "mul_mat", "glu"));
  EXPECT_THAT(shaders_of(product({.gate = Activation::silu}).place("up", "product")),
              ElementsAre("mul_mat", "mul_mat", "glu"));
}

TEST(VulkanSwitches, EachTurnsOffItsOwnFusion) {
  const auto without = [](bool VulkanOptions::*option, const GraphBuilder& builder) {
    VulkanOptions options{.validation_layers = true};
    options.*option = false;
    VulkanBackend backend(options);
    return checked(backend, builder);
  };
  using O = VulkanOptions;
  EXPECT_THAT(without(&O::norm_mul_fusion, heads({.norm = true})), ElementsAre("rms_norm", "mul"));
  EXPECT_THAT(without(&O::rope_cache_fusion, heads(kWholeChain)),
              ElementsAre("rms_norm+mul+rope", "set_rows"));
  EXPECT_THAT(without(&O::norm_rope_fusion, heads(kWholeChain)),
              ElementsAre("rms_norm+mul", "rope+set_rows"));
  EXPECT_THAT(without(&O::residual_fusion, product({.residual = true})), ElementsAre("mul_mat", "add"));
  EXPECT_THAT(without(&O::norm_product_fusion, product(kFeedForward)),
              ElementsAre("rms_norm+mul", "mul_mat+mul_mat+glu"));
  EXPECT_THAT(without(&O::gate_up_fusion, product(kFeedForward)),
              ElementsAre("rms_norm+mul+mul_mat", "mul_mat", "glu"));
}

TEST(VulkanTiles, OfFusedChainsAgreeRunAsOnAGpu) {
  VulkanBackend backend({.import_host_memory = false,
                         .validation_layers = true,
                         .window_bytes = 2500,
                         .variant = kernels::vulkan::Variant{64, kernels::vulkan::Reduction::subgroup}});
  EXPECT_THAT(checked(backend, heads_graph({64, 12, 5, 1}, kWholeChain)),
              ElementsAre("rms_norm+mul+rope+set_rows"));
  EXPECT_THAT(checked(backend, product(kFeedForward).read_later("scaled")),
              ElementsAre("rms_norm+mul+mul_mat+mul_mat+glu", "cont"));
  EXPECT_THAT(checked(backend, product_graph({64, 75, 13, 1}, Type::f32, {.residual = true})),
              ElementsAre("mul_mat+add"));
}

TEST(VulkanRandomGraphs, AgreeWithTheHostFusedAndUnfused) {
  VulkanOptions plain = without_fusions();
  plain.validation_layers = true;
  VulkanBackend unfused(plain);
  VulkanBackend fused({.validation_layers = true});
  std::set<std::string> shaders;
  for (uint32_t seed = 0; seed < 25; ++seed) {
    SCOPED_TRACE(seed);
    GraphBuilder builder(seed);
    add_random_graph(builder);
    EXPECT_THAT(checked(unfused, builder), testing::Each(testing::Not(testing::HasSubstr("+"))));
    for (const std::string& shader : checked(fused, builder)) shaders.insert(shader);
  }
  EXPECT_THAT(shaders, testing::IsSupersetOf({"rms_norm+mul", "rope+set_rows", "rms_norm+mul+rope+set_rows",
                                              "mul_mat+add", "rms_norm+mul+mul_mat", "mul_mat+mul_mat+glu"}));
}

std::vector<std::string> shipped_traces() {
  std::set<std::string> names;
  for (const auto& file : std::filesystem::directory_iterator(source_path("traces"))) {
    if (file.path().extension() == ".json") names.insert(file.path().stem());
  }
  return {names.begin(), names.end()};
}

// A vocabulary would take most of the time.
void shorten_head(runtime::Graph& graph) {
  constexpr int64_t kRows = 1000;
  const runtime::Node& last = graph.nodes.back();
  if (last.op != "MUL_MAT" || graph.tensors[last.sources[0]].ne[1] < 10 * kRows) return;
  for (const auto& [id, dimension] : {std::pair{last.sources[0], 1}, {last.result, 0}}) {
    runtime::Tensor& tensor = graph.tensors[id];
    tensor.ne.at(dimension) = kRows;
    tensor.nb = runtime::contiguous_strides(tensor.type, tensor.ne);
  }
}

class VulkanTrace : public testing::TestWithParam<std::string> {};

TEST_P(VulkanTrace, OneLayerAgreesWithTheHost) {
  workloads::Trace trace =
      workloads::read_trace(workloads::JsonDocument::read(source_path("traces/" + GetParam() + ".json")), 1);
  shorten_head(trace.graph);
  VulkanBackend backend({.validation_layers = true});
  const VulkanRun run = check_on_vulkan(backend, trace.graph, contents_of(trace));
  EXPECT_EQ(run.failure, "");
  EXPECT_GT(run.seconds, 0);
}

INSTANTIATE_TEST_SUITE_P(Shipped, VulkanTrace, testing::ValuesIn(shipped_traces()), [](const auto& trace) {
  std::string name = trace.param;
  std::ranges::replace_if(
      name, [](char letter) { return std::isalnum(letter) == 0; }, '_');
  return name;
});

}  // namespace
}  // namespace etsim::test
