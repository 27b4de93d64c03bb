// The host's operations against their definitions.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/host/operations.hpp"
#include "runtime/graph/dispatch.hpp"
#include "tests/kernels/definitions.hpp"
#include "tests/kernels/host_tensor.hpp"
#include "tests/kernels/instruction_sets.hpp"
#include "tests/kernels/random_nodes.hpp"

namespace etsim::test {
namespace {

namespace host = kernels::host;
using runtime::TensorId;
using runtime::Type;

void run_on_host(GraphBuilder& builder) {
  const auto address_of = [&](TensorId id) {
    const runtime::Storage storage = builder.graph.storage(id);
    return reinterpret_cast<uint64_t>(builder.contents.at(storage.owner).data() + storage.begin);
  };
  std::visit([](const auto& arguments) { host::run(arguments); },
             runtime::node_arguments(builder.graph, builder.graph.nodes.front(), address_of));
}

void expect_definition(const GraphBuilder& original, double nmse_limit) {
  runtime::validate(original.graph);
  const std::vector<double> expected = defined_result(original);
  on_every_instruction_set([&] {
    GraphBuilder builder = original;
    run_on_host(builder);
    const std::vector<double> actual = values_of(builder, builder.graph.nodes.front().result);
    double squared_error = 0;
    double energy = 0;
    for (size_t i = 0; i < expected.size(); ++i) {
      squared_error += std::pow(actual[i] - expected[i], 2);
      energy += std::pow(expected[i], 2);
    }
    EXPECT_LT(squared_error / energy, nmse_limit);
  });
}

class HostKernel : public testing::TestWithParam<RandomNode> {};

TEST_P(HostKernel, AgreesWithItsDefinition) {
  for (uint32_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    GraphBuilder builder(seed);
    GetParam().add_to(builder);
    const runtime::Node& node = builder.graph.nodes.front();
    // Rounding to F16 is worth 2^-11. Softmax rounds logits of up to 200, attention of up to 30, and both
    // pass that error on.
    const bool to_halves = builder.graph.tensors[node.result].type == Type::f16;
    const double limit = node.op == "SOFT_MAX" ? 1e-10 : node.op == "FLASH_ATTN_EXT" ? 1e-11 : 1e-12;
    expect_definition(builder, to_halves ? 0x1p-22 : limit);
  }
}

INSTANTIATE_TEST_SUITE_P(Every, HostKernel, testing::ValuesIn(random_nodes().begin(), random_nodes().end()),
                         testing::PrintToStringParamName());

TEST(HostProducts, CrossEveryCutIntoBlocks) {
  for (const Type type : {Type::f32, Type::f16, Type::q8_0}) {
    const int64_t odd = type == Type::q8_0 ? 32 : 15;
    for (const auto [length, rows, columns] :
         {std::array<int64_t, 3>{odd, 37, 389}, {1024 + odd, 37, 4}, {8192 + odd, 5, 2}}) {
      SCOPED_TRACE(testing::Message() << runtime::type_name(type) << ' ' << length);
      GraphBuilder builder;
      const std::vector sources{builder.tensor({length, rows, 1, 1}, type),
                                builder.tensor({length, columns, 1, 1})};
      builder.node("MUL_MAT", sources, builder.tensor({rows, columns, 1, 1}));
      expect_definition(builder, 1e-11);
    }
  }
}

TEST(HostProducts, EnergyIsTheSumOfTheSquaredTerms) {
  const HostTensor weights({7, 3, 2, 1}, Type::f16);
  const HostTensor x({7, 2, 4, 1});
  double expected = 0;
  for (int column = 0; column < 8; ++column) {
    for (int i = 0; i < 21; ++i) {
      expected += std::pow(
          value_of_half(weights.as<uint16_t>()[column / 4 * 21 + i]) * x.as<float>()[column * 7 + i % 7], 2);
    }
  }
  EXPECT_NEAR(host::energy_of_terms(kernels::MulMatArguments{weights, x, {}, {}}) / expected, 1, 1e-12);
}

TEST(HostLayerNorm, StaysAccurateFarFromZero) {
  GraphBuilder builder;
  std::vector<float> values(771);
  for (float& value : values) value = 10000 + static_cast<float>(builder.pick(-1000, 1000)) / 1000;
  const TensorId x = builder.floats(values);
  builder.node("NORM", {x}, builder.alias(x), NormParameters{});
  expect_definition(builder, 1e-13);
}

TEST(HostRope, StaysAccurateAtFarPositions) {
  for (const auto mode : {RopeMode::normal, RopeMode::neox}) {
    GraphBuilder builder;
    const std::vector sources{builder.tensor({134, 3, 4, 1}),
                              builder.indices(Type::i32, {4, 1, 1, 1}, {0, -77, 131071, 1 << 20})};
    builder.node("ROPE", sources, builder.tensor({134, 3, 4, 1}),
                 RopeParameters{.n_dims = 130, .mode = mode, .freq_base = 5e5F});
    expect_definition(builder, 1e-14);
  }
}

TEST(HostAttention, ReadsNoMaskedPosition) {
  constexpr uint16_t kTwo = 0x4000;
  constexpr uint16_t kNan = 0x7e00;
  const HostTensor q({8, 2, 1, 1});
  const HostTensor k({8, 600, 1, 1}, Type::f16);
  const HostTensor v({8, 600, 1, 1}, Type::f16);
  const HostTensor mask({600, 2, 1, 1});
  const HostTensor result({8, 1, 2, 1});
  std::ranges::fill(v.as<uint16_t>(), kTwo);
  for (const size_t hidden : {0, 5, 6, 300, 599}) {
    mask.as<float>()[hidden] = -INFINITY;
    k.as<uint16_t>()[hidden * 8] = v.as<uint16_t>()[hidden * 8] = kNan;
  }
  std::ranges::fill(mask.as<float>().subspan(600), -INFINITY);
  host::run(kernels::FlashAttentionArguments{q, k, v, mask, result, 1, 1});
  for (const float seen : result.as<float>().first(8)) EXPECT_NEAR(seen, 2, 1e-5);
  for (const float all_hidden : result.as<float>().last(8)) EXPECT_EQ(all_hidden, 0);
}

}  // namespace
}  // namespace etsim::test
