// The products on the matrix engine and in registers.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/catalogue.hpp"
#include "runtime/plan/product_cut.hpp"
#include "tests/kernels/random_products.hpp"
#include "tests/kernels/trial.hpp"

namespace etsim::test {
namespace {

using kernels::Kernel;
using runtime::EngineElement;
using runtime::Optimisations;
using runtime::Shape;
using runtime::TensorId;
using runtime::Type;
using testing::ElementsAre;
using testing::HasSubstr;

// Rounding an operand to F16 costs about 4e-8, and a short column's error varies.
constexpr double kRoundedError = 1e-6;
constexpr double kExactError = 1e-11;

TensorId add_product(GraphBuilder& builder, TensorId weights, TensorId x) {
  Shape shape = builder.graph.tensors[x].ne;
  shape[0] = builder.graph.tensors[weights].ne[1];
  return builder.output(builder.node("MUL_MAT", {weights, x}, builder.tensor(shape)));
}

TensorId add_product(GraphBuilder& builder, Type type, int64_t depth, int64_t rows, int64_t columns) {
  const TensorId weights = builder.tensor({depth, rows, 1, 1}, type);
  return add_product(builder, weights, builder.tensor({depth, columns, 1, 1}));
}

std::vector<float> floats_of(std::span<const std::byte> bytes) {
  std::vector<float> values(bytes.size() / sizeof(float));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

// The NMSE of the worst column, so that a large one cannot hide a small one's error.
double worst_column_error(const GraphBuilder& builder, TensorId result, std::span<const std::byte> bytes) {
  const std::vector<float> expected = floats_of(run_on_host(builder).at(result));
  const std::vector<float> actual = floats_of(bytes);
  const size_t rows = builder.graph.tensors[result].ne[0];
  double worst = 0;
  for (size_t first = 0; first < expected.size(); first += rows) {
    double errors = 0;
    double squares = 0;
    for (size_t i = first; i < first + rows; ++i) {
      errors += std::pow(double{actual[i]} - expected[i], 2);
      squares += std::pow(double{expected[i]}, 2);
    }
    if (std::isnan(errors)) return errors;
    if (errors != 0) worst = std::max(worst, errors / squares);
  }
  return worst;
}

TEST(NibbleProduct, RoundsToHalvesWhereThatPays) {
  for_each_seed(kNibbleTypes.size(), [](Trial& trial) {
    add_product(trial, kNibbleTypes.at(trial.seed), 1280, 256, 256);
    const GraphRun run = trial.run({.q8_engine = true, .f16_engine = true});
    ASSERT_THAT(run.kernels(), ElementsAre("mul_mat_nibbles_f16_engine"));
    EXPECT_LT(run.launches[0].checks.at(0).error, kRoundedError);
  });
}

class DenseProduct : public testing::TestWithParam<DenseKernel> {};

TEST_P(DenseProduct, ValidatesOnRandomShapes) {
  for_each_seed(28, [](Trial& trial) {
    add_random_product(trial, GetParam(), trial.seed);
    const GraphRun run = trial.run(GetParam().optimisations);
    ASSERT_THAT(run.kernels(), ElementsAre(GetParam().name));
    EXPECT_LT(run.launches[0].checks.at(0).error,
              GetParam().optimisations.f16_engine ? kRoundedError : kExactError);
  });
}

INSTANTIATE_TEST_SUITE_P(Every, DenseProduct, testing::ValuesIn(kDenseKernels),
                         testing::PrintToStringParamName());

TEST(F16Engine, TakesColumnsFarOutsideTheRangeOfF16) {
  for_each_seed(4, [](Trial& trial) {
    constexpr int64_t kDepth = 160;
    const int64_t columns = trial.seed % 2 == 0 ? 20 : 700;
    std::vector<float> values;
    for (int64_t column = 0; column < columns; ++column) {
      const float scale = column == 3 ? 0 : std::ldexp(1.0F, static_cast<int>(trial.pick(-100, 90)));
      for (int64_t i = 0; i < kDepth; ++i)
        values.push_back(scale * static_cast<float>(trial.pick(-9999, 9999)));
    }
    const TensorId weights = trial.tensor({kDepth, 32, 1, 1}, Type::f16);
    const TensorId result =
        add_product(trial, weights, trial.view(trial.floats(values), {kDepth, columns, 1, 1}));
    const GraphRun run = trial.run({.f16_engine = true});
    ASSERT_THAT(run.kernels(), ElementsAre("mul_mat_f16_engine"));
    EXPECT_LT(worst_column_error(trial, result, run.outputs.at(result)), kRoundedError);
  });
}

runtime::PlannedLaunch planned(Type type, int64_t depth, int64_t rows, int64_t columns,
                               const Optimisations& on) {
  const auto matrix = [](const char* name, Type of, const Shape& ne) {
    return runtime::Tensor{name, of, ne, runtime::contiguous_strides(of, ne)};
  };
  const runtime::Graph graph{
      {matrix("w", type, {depth, rows, 1, 1}), matrix("x", Type::f32, {depth, columns, 1, 1}),
       matrix("y", Type::f32, {rows, columns, 1, 1})},
      {{"y", "MUL_MAT", {0, 1}, 2}}};
  return runtime::plan(graph, on).at(0);
}

std::string_view kernel_for(Type type, int64_t depth, int64_t rows, int64_t columns,
                            const Optimisations& on) {
  const runtime::PlannedLaunch launch = planned(type, depth, rows, columns, on);
  const std::string_view name = kernels::kernel_name(launch.kernel);
  EXPECT_EQ(launch.rounds_operands, name.ends_with("f16_engine"));
  return name;
}

TEST(DenseRule, ChoosesByTheNumberOfColumns) {
  const Optimisations f16{.f16_registers = true, .f16_engine = true};
  EXPECT_EQ(kernel_for(Type::f16, 64, 256, 1, f16), "mul_mat_f16_registers");
  EXPECT_EQ(kernel_for(Type::f16, 768, 768, 5, f16), "mul_mat_f16_registers");
  EXPECT_EQ(kernel_for(Type::f16, 768, 768, 6, f16), "mul_mat_f16_engine");
  EXPECT_EQ(kernel_for(Type::q8_0, 512, 512, 1, {.q8_engine = true}), "mul_mat_q8_0_engine");
  const Optimisations q8{.q8_dot = true, .q8_engine = true};
  EXPECT_EQ(kernel_for(Type::q8_0, 512, 512, 3, q8), "mul_mat_q8_0_stream");
  EXPECT_EQ(kernel_for(Type::q8_0, 512, 512, 4, q8), "mul_mat_q8_0_engine");
}

TEST(DenseRule, RoundsQ8OperandsOnlyWhereItMayAndItPays) {
  const Optimisations may_round{.q8_engine = true, .f16_engine = true};
  EXPECT_EQ(kernel_for(Type::q8_0, 2048, 8192, 512, may_round), "mul_mat_q8_0_f16_engine");
  EXPECT_EQ(kernel_for(Type::q8_0, 2048, 8192, 512, {.q8_engine = true}), "mul_mat_q8_0_engine");
  EXPECT_EQ(kernel_for(Type::q8_0, 64, 64, 16, may_round), "mul_mat_q8_0_engine");
}

TEST(DenseRule, SaysWhyAShapeFallsBack) {
  const auto reason = [](Type type, int64_t depth, int64_t rows, int64_t columns) {
    return planned(type, depth, rows, columns,
                   {.f16_registers = true, .f16_engine = true, .f32_engine = true})
        .fallback;
  };
  EXPECT_THAT(reason(Type::f32, 64, 24, 32), HasSubstr("the rows of the result are not whole cache lines"));
  EXPECT_THAT(reason(Type::f32, 24, 32, 32), HasSubstr("the rows of x are not aligned to 64 bytes"));
  EXPECT_THAT(reason(Type::f32, 32'768, 16, 1), HasSubstr("do not fit into the scratchpad"));
  EXPECT_THAT(reason(Type::f16, 48, 512, 512),
              HasSubstr("the rows of the weights are not aligned to 64 bytes"));
  EXPECT_THAT(reason(Type::f16, 20, 32, 1), HasSubstr("the rows of the weights are not aligned to 16 bytes"));
}

// One product on one shire, with a cut of the test's choice.
class OneShire : public GraphBuilder {
 public:
  OneShire(Type type, int64_t depth, int64_t rows, int64_t columns)
      : result_(add_product(*this, type, depth, rows, columns)), device_(chip_of(1)) {
    for (const auto& [id, bytes] : contents) {
      addresses_[id] = device_.allocate(bytes.size());
      device_.write(addresses_[id], bytes);
    }
  }

  TensorId weights() const { return graph.nodes[0].sources[0]; }
  TensorId x() const { return graph.nodes[0].sources[1]; }
  TensorId result() const { return result_; }
  uint64_t address(TensorId id) const { return addresses_.at(id); }

  kernels::ProductArguments best_cut(EngineElement element) const {
    const runtime::Product product{graph.tensors[weights()], graph.tensors[x()], graph.tensors[result_]};
    kernels::ProductArguments cut = runtime::cut_for_engine(product, element, 1).value().arguments;
    cut.weights.matrices.data = address(weights());
    cut.x.matrices.data = address(x());
    cut.result.data = address(result_);
    return cut;
  }

  template <class Arguments>
  uint64_t cycles_of(Kernel kernel, const Arguments& arguments) {
    const runtime::ElfFile elf(std::string(kernels::kernel_name(kernel)), kernels::kernel_elf(kernel));
    return device_.launch(device_.load(elf), runtime::argument_bytes(arguments)).cycles;
  }

  void copy(TensorId id, uint64_t from, uint64_t to) {
    cycles_of(Kernel::copy,
              kernels::CopyArguments{describe(graph.tensors[id], from), describe(graph.tensors[id], to)});
  }

  double error() {
    return worst_column_error(*this, result_,
                              device_.bytes(address(result_), graph.tensors[result_].bytes()));
  }

 private:
  TensorId result_;
  runtime::Device device_;
  std::map<TensorId, uint64_t> addresses_;
};

// The planner gives a small product small blocks, which would leave most of the kernel's paths untried.
TEST(EngineProduct, IsRightWithAnyCut) {
  struct Variant {
    Kernel kernel;
    Type weights;
    EngineElement element;
  };
  constexpr std::array<Variant, 4> kVariants{
      {{Kernel::mul_mat_f32_engine, Type::f32, EngineElement::f32},
       {Kernel::mul_mat_f16_engine, Type::f16, EngineElement::f16},
       {Kernel::mul_mat_q8_0_engine, Type::q8_0, EngineElement::f32},
       {Kernel::mul_mat_q8_0_f16_engine, Type::q8_0, EngineElement::f16}}};
  for (uint32_t seed = 0; seed < 48; ++seed) {
    SCOPED_TRACE(seed);
    const Variant& variant = kVariants[seed % 4];
    GraphBuilder dice(seed);
    const int64_t halvings = seed / 8;
    const int64_t most_tiles = halvings < 3 ? 12 : 3;
    const int64_t depth = 32 * ((1 << halvings) + dice.pick(0, 4));
    const int64_t rows = 16 * dice.pick(1, most_tiles);
    OneShire shire(variant.weights, depth, rows, dice.pick(1, 16 * most_tiles));
    kernels::ProductArguments cut = shire.best_cut(variant.element);
    for (kernels::Factor* factor : {&cut.weights, &cut.x}) {
      factor->block_rows = 16 * dice.pick(1, most_tiles);
      factor->blocks = (factor->rows + factor->block_rows - 1) / factor->block_rows;
    }
    cut.blocks = cut.weights.blocks * cut.x.blocks;
    cut.x.packed = 1 << 20;
    cut.x_is_turned = seed / 4 % 2;
    cut.depth_halvings = halvings;
    shire.cycles_of(variant.kernel, cut);
    EXPECT_LT(shire.error(), variant.element == EngineElement::f16 ? kRoundedError : kExactError);
  }
}

TEST(F32Engine, ReachesSevenEighthsOfItsPeakOnOperandsInTheScratchpad) {
  constexpr int64_t kDepth = 512;
  constexpr int64_t kRows = 96;
  constexpr int64_t kColumns = 768;
  constexpr int64_t kPeakCycles = kDepth / 16 * (kRows / 16) * (kColumns / 16) * 512 / 32;
  constexpr uint64_t kScratchpad = 0x8000'0000;
  OneShire shire(Type::f32, kDepth, kRows, kColumns);
  kernels::ProductArguments cut = shire.best_cut(EngineElement::f32);
  ASSERT_EQ(cut.x_is_turned, 0);  // so the kernel's own copies end below x
  cut.x.matrices.data = kScratchpad + (256 << 10);
  cut.weights.matrices.data = kScratchpad + (2048 << 10);
  cut.result.data = kScratchpad + (2240 << 10);
  shire.copy(shire.x(), shire.address(shire.x()), cut.x.matrices.data);
  shire.copy(shire.weights(), shire.address(shire.weights()), cut.weights.matrices.data);
  const uint64_t cycles = shire.cycles_of(Kernel::mul_mat_f32_engine, cut);
  shire.copy(shire.result(), cut.result.data, shire.address(shire.result()));

  EXPECT_LT(shire.error(), kExactError);
  EXPECT_GE(cycles, kPeakCycles);
  EXPECT_LE(cycles, kPeakCycles * 8 / 7);
  std::cout << cycles << " simulated cycles, against " << kPeakCycles << " at the engine's peak\n";
}

TEST(F16Registers, BeatsTheGenericKernelOnTheAttentionOfOneToken) {
  runtime::Device device;
  for (const auto& [depth, rows] : {std::pair{64, 256}, std::pair{256, 64}}) {
    GraphBuilder builder;
    const TensorId cache = builder.tensor({depth, rows, 8, 1}, Type::f16);
    add_product(builder, cache, builder.tensor({depth, 1, 32, 1}));
    RunOptions options;
    const GraphRun generic = run_graph(device, builder, options);
    options.optimisations.f16_registers = true;
    const GraphRun tuned = run_graph(device, builder, options);
    ASSERT_EQ(tuned.failure(), "");
    EXPECT_LT(tuned.cycles(), generic.cycles());
  }
}

}  // namespace
}  // namespace etsim::test
