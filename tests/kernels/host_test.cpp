// The host's SIMD kernels against each operation's definition, element by element in double precision.
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cmath>
#include <cstring>
#include <numeric>

#include "kernels/host/half.hpp"
#include "kernels/host/operations.hpp"
#include "kernels/host/simd.hpp"
#include "runtime/dispatch.hpp"
#include "tests/kernels/random_nodes.hpp"

namespace etsim::test {
namespace {

using runtime::Shape;
using runtime::TensorId;
using runtime::Type;

double value_of_half(uint16_t half) {
  const int exponent = half >> 10 & 31;
  const int fraction = half & 1023;
  double magnitude = exponent == 0 ? 0 : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return half >> 15 ? -magnitude : magnitude;
}

template <class Scalar>
Scalar read(const std::byte* bytes) {
  Scalar value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

class Values {
 public:
  Values(const GraphBuilder& builder, TensorId id)
      : ne(builder.graph.tensors[id].ne),
        tensor_(builder.graph.tensors[id]),
        first_(builder.contents.at(builder.graph.storage(id).owner).data() +
               builder.graph.storage(id).begin) {}

  // Indices wrap, which repeats the tensor.
  double operator()(int64_t i0, int64_t i1 = 0, int64_t i2 = 0, int64_t i3 = 0) const {
    const runtime::Strides& nb = tensor_.nb;
    const std::byte* row = first_ + i1 % ne[1] * nb[1] + i2 % ne[2] * nb[2] + i3 % ne[3] * nb[3];
    if (tensor_.type == Type::q8_0) {
      const std::byte* block = row + i0 / 32 * 34;
      return value_of_half(read<uint16_t>(block)) * read<int8_t>(block + 2 + i0 % 32);
    }
    const std::byte* element = row + i0 % ne[0] * nb[0];
    switch (tensor_.type) {
      case Type::f16: return value_of_half(read<uint16_t>(element));
      case Type::i32: return read<int32_t>(element);
      case Type::i64: return static_cast<double>(read<int64_t>(element));
      default: return read<float>(element);
    }
  }

  Shape position(int64_t flat) const {
    return {flat % ne[0], flat / ne[0] % ne[1], flat / ne[0] / ne[1] % ne[2], flat / ne[0] / ne[1] / ne[2]};
  }

  double at(int64_t flat) const {
    const auto [i0, i1, i2, i3] = position(flat);
    return (*this)(i0, i1, i2, i3);
  }

  Shape ne;

 private:
  const runtime::Tensor& tensor_;
  const std::byte* first_;
};

using Sources = std::vector<Values>;

double rotated(const runtime::RopeParameters& rope, const Sources& in, const Shape& at) {
  const auto x = [&](int64_t i) { return in[0](i, at[1], at[2], at[3]); };
  if (at[0] >= rope.n_dims) return x(at[0]);
  const bool neox = rope.mode == runtime::RopeMode::neox;
  const int64_t pair = neox ? at[0] % (rope.n_dims / 2) : at[0] / 2;
  const int64_t first = neox ? pair : 2 * pair;
  const int64_t second = first + (neox ? rope.n_dims / 2 : 1);
  const double theta = in[1](at[2]) * rope.freq_scale *
                       std::pow(double{rope.freq_base}, -2.0 * pair / rope.n_dims) /
                       (in.size() > 2 ? in[2](pair) : 1);
  return rope.attn_factor * (at[0] == first ? x(first) * std::cos(theta) - x(second) * std::sin(theta)
                                            : x(first) * std::sin(theta) + x(second) * std::cos(theta));
}

// Element `flat` of the node's result, which held `before`.
double defined_value(const runtime::Node& node, const Sources& in, const Values& before, int64_t flat) {
  const Shape at = before.position(flat);
  const auto row = [&](size_t source, int64_t i) { return in[source](i, at[1], at[2], at[3]); };
  const auto sum_over_row = [&](auto term) {
    double sum = 0;
    for (int64_t i = 0; i < in[0].ne[0]; ++i) sum += term(i);
    return sum;
  };
  if (node.op == "ADD") return row(0, at[0]) + row(1, at[0]);
  if (node.op == "SUB") return row(0, at[0]) - row(1, at[0]);
  if (node.op == "MUL") return row(0, at[0]) * row(1, at[0]);
  if (node.op == "RMS_NORM") {
    const double mean = sum_over_row([&](int64_t i) { return row(0, i) * row(0, i); }) / in[0].ne[0];
    return row(0, at[0]) / std::sqrt(mean + std::get<runtime::NormParameters>(node.parameters).eps);
  }
  if (node.op == "MUL_MAT") {
    const int64_t i2 = at[2] * in[0].ne[2] / in[1].ne[2];
    const int64_t i3 = at[3] * in[0].ne[3] / in[1].ne[3];
    return sum_over_row([&](int64_t i) { return in[0](i, at[0], i2, i3) * row(1, i); });
  }
  if (node.op == "ROPE") return rotated(std::get<runtime::RopeParameters>(node.parameters), in, at);
  if (node.op == "SOFT_MAX") {
    const double scale = std::get<runtime::SoftMaxParameters>(node.parameters).scale;
    const auto power = [&](int64_t i) {
      return std::exp(scale * row(0, i) + (in.size() > 1 ? row(1, i) : 0));
    };
    return power(at[0]) / sum_over_row(power);
  }
  if (node.op == "GLU") {
    double gate = row(0, at[0]);
    double value = in.size() > 1 ? row(1, at[0]) : row(0, at[0] + before.ne[0]);
    if (in.size() == 1 && std::get<runtime::GluParameters>(node.parameters).swapped) std::swap(gate, value);
    return value * gate / (1 + std::exp(-gate));
  }
  if (node.op == "GET_ROWS")
    return in[0](at[0], static_cast<int64_t>(in[1](at[1], at[2], at[3])), at[2], at[3]);
  if (node.op == "SET_ROWS") {
    for (int64_t i = 0; i < in[0].ne[1]; ++i) {
      if (in[1](i, at[2], at[3]) == at[1]) return in[0](at[0], i, at[2], at[3]);
    }
    return before.at(flat);
  }
  return in[0].at(flat);
}

std::vector<double> defined_result(const GraphBuilder& builder) {
  const runtime::Node& node = builder.graph.nodes.front();
  Sources sources;
  for (const TensorId source : node.sources) sources.emplace_back(builder, source);
  const Values before(builder, node.result);
  std::vector<double> result(builder.graph.tensors[node.result].elements());
  for (size_t i = 0; i < result.size(); ++i) result[i] = defined_value(node, sources, before, i);
  return result;
}

void run_on_host(GraphBuilder& builder) {
  const auto address_of = [&](TensorId id) {
    const runtime::Storage storage = builder.graph.storage(id);
    return reinterpret_cast<uint64_t>(builder.contents.at(storage.owner).data() + storage.begin);
  };
  std::visit([](const auto& arguments) { kernels::host::run(arguments); },
             runtime::node_arguments(builder.graph, builder.graph.nodes.front(), address_of));
}

template <class Check>
void on_every_instruction_set(Check check) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
}

class HostKernel : public testing::TestWithParam<RandomNode> {};

TEST_P(HostKernel, AgreesWithItsDefinition) {
  for (uint32_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    GraphBuilder original(seed);
    GetParam().add_to(original);
    runtime::validate(original.graph);
    const std::vector<double> expected = defined_result(original);
    const runtime::Node& node = original.graph.nodes.front();
    // Rounding to F16 is worth 2^-11. Softmax rounds logits of up to 200, and passes that error on.
    const bool to_halves = original.graph.tensors[node.result].type == Type::f16;
    const double limit = to_halves ? 0x1p-22 : node.op == "SOFT_MAX" ? 1e-10 : 1e-12;

    on_every_instruction_set([&] {
      GraphBuilder builder = original;
      run_on_host(builder);
      const Values actual(builder, node.result);
      double squared_error = 0;
      for (size_t i = 0; i < expected.size(); ++i) squared_error += std::pow(actual.at(i) - expected[i], 2);
      EXPECT_LT(squared_error / std::inner_product(expected.begin(), expected.end(), expected.begin(), 0.0),
                limit);
    });
  }
}

INSTANTIATE_TEST_SUITE_P(Every, HostKernel, testing::ValuesIn(random_nodes().begin(), random_nodes().end()),
                         testing::PrintToStringParamName());

TEST(HostHalves, EveryHalfWidensToItsValue) {
  std::vector<uint16_t> halves(1 << 16);
  std::iota(halves.begin(), halves.end(), 0);
  on_every_instruction_set([&] {
    std::vector<float> floats(halves.size());
    kernels::host::simd::widen_halves(halves.data(), floats.data(), halves.size());
    for (const uint16_t half : halves) {
      const double value = value_of_half(half);
      for (const float widened : {floats[half], kernels::host::widen(half)}) {
        ASSERT_TRUE(widened == value || (std::isnan(widened) && std::isnan(value))) << half;
      }
    }
  });
}

TEST(HostHalves, NarrowingRoundsToNearestEven) {
  std::vector<float> floats{1e6F, -INFINITY, NAN, 65520.0F, 1e-5F, -0.0F};
  std::vector<uint16_t> expected{0x7c00, 0xfc00, 0x7e00, 0x7c00, 0, 0x8000};
  for (uint16_t low = 0x0400; low < 0x7bff; ++low) {
    const uint16_t high = low + 1;
    const auto tie = static_cast<float>((value_of_half(low) + value_of_half(high)) / 2);
    floats.insert(floats.end(), {std::nextafter(tie, 0.0F), tie, std::nextafter(tie, INFINITY)});
    expected.insert(expected.end(), {low, low % 2 == 0 ? low : high, high});
  }
  on_every_instruction_set([&] {
    std::vector<uint16_t> halves(floats.size());
    kernels::host::simd::narrow_to_halves(floats.data(), halves.data(), floats.size());
    EXPECT_EQ(halves, expected);
  });
}

}  // namespace
}  // namespace etsim::test
