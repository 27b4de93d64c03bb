#include "tests/kernels/definitions.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>
#include <numeric>
#include <stdexcept>

namespace etsim::test {
namespace {

using runtime::Shape;
using runtime::TensorId;
using runtime::Type;

template <class Scalar>
Scalar read(const std::byte* bytes) {
  Scalar value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

double scale_at(const std::byte* bytes) {
  const auto half = read<uint16_t>(bytes);
  return (half & 0x7c00) != 0 ? value_of_half(half) : std::ldexp(half & 0x3ff, -24) * (half >> 15 ? -1 : 1);
}

// Weight i of a block.
double in_nibbles(Type type, const std::byte* block, int64_t i) {
  const auto byte = [&](int64_t at) { return int{read<uint8_t>(block + at)}; };
  const auto nibble = [&](int64_t at, bool is_high) { return is_high ? byte(at) / 16 : byte(at) % 16; };
  if (type == Type::q4_0) return scale_at(block) * (nibble(2 + i % 16, i >= 16) - 8);
  if (type == Type::q5_0)
    return scale_at(block) * (nibble(6 + i % 16, i >= 16) + 16 * (byte(2 + i / 8) >> i % 8 & 1) - 16);
  const int64_t group = i / 32;
  if (type == Type::q6_k) {
    const int high = byte(128 + group / 4 * 32 + i % 32) >> group % 4 * 2 & 3;
    return scale_at(block + 208) * read<int8_t>(block + 192 + i / 16) *
           (nibble(group / 4 * 64 + i % 64, group % 4 >= 2) + 16 * high - 32);
  }
  const auto multiple = [&](int which) {
    const int early = byte(4 + 4 * which + group % 4);
    return group < 4 ? early % 64 : nibble(8 + group, which == 1) + 16 * (early / 64);
  };
  const int fifth = type == Type::q5_k ? byte(16 + i % 32) >> group & 1 : 0;
  const int bits =
      nibble((type == Type::q5_k ? 48 : 16) + group / 2 * 32 + i % 32, group % 2 == 1) + 16 * fifth;
  return scale_at(block) * multiple(0) * bits - scale_at(block + 2) * multiple(1);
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
    if (const int64_t weights = kernels::block_elements(tensor_.type); weights > 1)
      return in_nibbles(tensor_.type, row + i0 / weights * nb[0], i0 % weights);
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

// Which of a token's positions turns the pair.
int64_t section_of(const runtime::Node& node, int64_t pair) {
  const RopeMode mode = RopeParameters::of(node).mode;
  std::vector<int64_t> order;
  for (int64_t section = 0; section < 4; ++section)
    order.insert(order.end(), node.parameters[11 + section], section);
  for (int64_t i = 0; mode == RopeMode::interleaved && i < std::ssize(order); ++i)
    order[i] = i / 3 < node.parameters[11 + i % 3] ? i % 3 : 3;
  return mode == RopeMode::normal || mode == RopeMode::neox ? 0 : order[pair % order.size()];
}

double rotated(const runtime::Node& node, const Sources& in, const Shape& at) {
  const RopeParameters rope = RopeParameters::of(node);
  const auto x = [&](int64_t i) { return in[0](i, at[1], at[2], at[3]); };
  if (at[0] >= rope.n_dims) return x(at[0]);
  const bool neox = rope.mode != RopeMode::normal;
  const int64_t pair = neox ? at[0] % (rope.n_dims / 2) : at[0] / 2;
  const int64_t first = neox ? pair : 2 * pair;
  const int64_t second = first + (neox ? rope.n_dims / 2 : 1);
  const double theta = in[1](at[2] + section_of(node, pair) * in[0].ne[2]) * rope.freq_scale *
                       std::pow(double{rope.freq_base}, -2.0 * pair / rope.n_dims) /
                       (in.size() > 2 ? in[2](pair) : 1);
  return rope.attn_factor * (at[0] == first ? x(first) * std::cos(theta) - x(second) * std::sin(theta)
                                            : x(first) * std::sin(theta) + x(second) * std::cos(theta));
}

double activated(Activation activation, double x) {
  if (activation == Activation::silu) return x / (1 + std::exp(-x));
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
}

double concatenated(int dimension, const Sources& in, Shape at) {
  const bool in_second = at[dimension] >= in[0].ne[dimension];
  if (in_second) at[dimension] -= in[0].ne[dimension];
  return in[in_second](at[0], at[1], at[2], at[3]);
}

// A row at a time, because its elements share their weights.
std::vector<double> attended(double scale, const Sources& in, int64_t head, int64_t token, int64_t sequence) {
  const Values& q = in[0];
  const Values& k = in[1];
  const Values& v = in[2];
  const int64_t shared_head = head * k.ne[2] / q.ne[2];
  std::vector<double> row(v.ne[0]);
  double total = 0;
  for (int64_t position = 0; position < k.ne[1]; ++position) {
    double score = 0;
    for (int64_t i = 0; i < k.ne[0]; ++i)
      score += q(i, token, head, sequence) * k(i, position, shared_head, sequence);
    const double weight =
        std::exp(scale * score + (in.size() > 3 ? in[3](position, token, head, sequence) : 0));
    total += weight;
    for (int64_t i = 0; i < v.ne[0]; ++i) row[i] += weight * v(i, position, shared_head, sequence);
  }
  for (double& value : row) value /= total;
  return row;
}

std::vector<double> layer_normed(double eps, const Values& x, const Shape& at) {
  std::vector<double> row(x.ne[0]);
  const auto length = static_cast<double>(row.size());
  for (int64_t i = 0; i < x.ne[0]; ++i) row[i] = x(i, at[1], at[2], at[3]);
  const double mean = std::accumulate(row.begin(), row.end(), 0.0) / length;
  for (double& value : row) value -= mean;
  const double variance = std::inner_product(row.begin(), row.end(), row.begin(), 0.0) / length;
  for (double& value : row) value /= std::sqrt(variance + eps);
  return row;
}

// All of the result: the outputs, and then the states.
std::vector<double> delta_net(const Sources& in) {
  const auto [size, heads, tokens, sequences] = in[2].ne;
  std::vector<double> result(size * heads * sequences * (tokens + size));
  for (int64_t number = 0; number < size * heads * sequences; ++number) {
    const int64_t row = number % size;
    const int64_t head = number / size % heads;
    const int64_t sequence = number / size / heads;
    double* const state = &result[size * (heads * tokens * sequences + number)];
    for (int64_t i = 0; i < size; ++i) state[i] = in[5].at(number * size + i);
    for (int64_t token = 0; token < tokens; ++token) {
      const auto of = [&](size_t source, int64_t i) { return in[source](i, head, token, sequence); };
      double error = of(2, row);
      for (int64_t i = 0; i < size; ++i) error -= (state[i] *= std::exp(of(3, 0))) * of(1, i);
      double& output = result[row + size * (head + heads * (token + tokens * sequence))];
      for (int64_t i = 0; i < size; ++i)
        output += (state[i] += of(4, 0) * error * of(1, i)) * of(0, i) / std::sqrt(size);
    }
  }
  return result;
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
  if (node.op == "DIV") return row(0, at[0]) / row(1, at[0]);
  if (node.op == "CLAMP") return std::clamp<double>(row(0, at[0]), real_word(node, 0), real_word(node, 1));
  if (node.op == "SUM_ROWS") return sum_over_row([&](int64_t i) { return row(0, i); });
  if (node.op == "L2_NORM") {
    const double length = std::sqrt(sum_over_row([&](int64_t i) { return row(0, i) * row(0, i); }));
    return row(0, at[0]) / std::max<double>(length, real_word(node, 0));
  }
  if (node.op == "MUL_MAT_ID") {
    const auto expert = static_cast<int64_t>(in[2](at[1], at[2]));
    return sum_over_row([&](int64_t i) { return in[0](i, at[0], expert) * row(1, i); });
  }
  if (node.op == "SSM_CONV") {
    return sum_over_row(
        [&](int64_t i) { return i < in[1].ne[0] ? in[1](i, at[0]) * in[0](at[1] + i, at[0], at[2]) : 0; });
  }
  if (node.op == "UNARY" && node.parameters[0] == 7) return 1 / (1 + std::exp(-row(0, at[0])));
  if (node.op == "UNARY" && node.parameters[0] == 15) return std::log1p(std::exp(row(0, at[0])));
  if (node.op == "SCALE") return row(0, at[0]) * real_word(node, 0) + real_word(node, 1);
  if (node.op == "RMS_NORM") {
    const double mean = sum_over_row([&](int64_t i) { return row(0, i) * row(0, i); }) / in[0].ne[0];
    return row(0, at[0]) / std::sqrt(mean + real_word(node, 0));
  }
  if (node.op == "MUL_MAT") {
    const int64_t i2 = at[2] * in[0].ne[2] / in[1].ne[2];
    const int64_t i3 = at[3] * in[0].ne[3] / in[1].ne[3];
    return sum_over_row([&](int64_t i) { return in[0](i, at[0], i2, i3) * row(1, i); });
  }
  if (node.op == "ROPE") return rotated(node, in, at);
  if (node.op == "SOFT_MAX") {
    const double scale = real_word(node, 0);
    const auto power = [&](int64_t i) {
      return std::exp(scale * row(0, i) + (in.size() > 1 ? row(1, i) : 0));
    };
    return power(at[0]) / sum_over_row(power);
  }
  if (node.op == "GLU") {
    double gate = row(0, at[0]);
    double value = in.size() > 1 ? row(1, at[0]) : row(0, at[0] + before.ne[0]);
    if (in.size() == 1 && GluParameters::of(node).swapped) std::swap(gate, value);
    return value * activated(GluParameters::of(node).activation, gate);
  }
  if (node.op == "UNARY") return activated(UnaryParameters::of(node).activation, row(0, at[0]));
  if (node.op == "CONCAT") return concatenated(node.parameters[0], in, at);
  if (node.op == "GET_ROWS")
    return in[0](at[0], static_cast<int64_t>(in[1](at[1], at[2], at[3])), at[2], at[3]);
  if (node.op == "SET_ROWS") {
    for (int64_t i = 0; i < in[0].ne[1]; ++i) {
      if (in[1](i, at[2], at[3]) == at[1]) return in[0](at[0], i, at[2], at[3]);
    }
    return before.at(flat);
  }
  if (node.op == "CONT" || node.op == "CPY") return in[0].at(flat);
  throw std::logic_error("no definition of " + node.op);
}

std::vector<double> defined_row(const runtime::Node& node, const Sources& in, const Values& before,
                                int64_t first) {
  const Shape at = before.position(first);
  if (node.op == "NORM") return layer_normed(real_word(node, 0), in[0], at);
  if (node.op == "FLASH_ATTN_EXT") {
    return attended(real_word(node, 0), in, at[1], at[2], at[3]);
  }
  std::vector<double> row(before.ne[0]);
  if (node.op == "ARGSORT") {
    std::iota(row.begin(), row.end(), 0);
    std::ranges::stable_sort(row, {}, [&](double i) {
      return in[0](static_cast<int64_t>(i), at[1], at[2], at[3]) * (node.parameters[0] == 1 ? -1 : 1);
    });
    return row;
  }
  for (int64_t i = 0; i < before.ne[0]; ++i) row[i] = defined_value(node, in, before, first + i);
  return row;
}

}  // namespace

double value_of_half(uint16_t half) {
  const int exponent = half >> 10 & 31;
  const int fraction = half & 1023;
  double magnitude = exponent == 0 ? 0 : std::ldexp(1024 + fraction, exponent - 25);
  if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
  return half >> 15 ? -magnitude : magnitude;
}

std::vector<double> values_of(const GraphBuilder& builder, TensorId id) {
  const Values tensor(builder, id);
  std::vector<double> values(builder.graph.tensors[id].elements());
  for (size_t i = 0; i < values.size(); ++i) values[i] = tensor.at(i);
  return values;
}

std::vector<double> defined_result(const GraphBuilder& builder) {
  const runtime::Node& node = builder.graph.nodes.front();
  Sources sources;
  for (const TensorId source : node.sources) sources.emplace_back(builder, source);
  if (node.op == "GATED_DELTA_NET") return delta_net(sources);
  const Values before(builder, node.result);
  std::vector<double> result;
  for (int64_t first = 0; first < builder.graph.tensors[node.result].elements(); first += before.ne[0]) {
    const std::vector<double> row = defined_row(node, sources, before, first);
    result.insert(result.end(), row.begin(), row.end());
  }
  return result;
}

}  // namespace etsim::test
