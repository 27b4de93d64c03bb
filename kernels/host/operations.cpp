#include "kernels/host/operations.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/host/rows.hpp"
#include "kernels/host/simd.hpp"

namespace etsim::kernels::host {
namespace {

// Calls `compute(index, out)` for each row of the result, and stores what it leaves in `out`.
template <class Compute>
void compute_rows(const Tensor& result, Compute compute) {
  std::vector<float> row(result.ne[0]);
  RowWriter write(result);
  for_each_row(result, [&](RowIndex index) {
    compute(index, row.data());
    write(index, row.data());
  });
}

RowIndex weight_row(const MulMatArguments& arguments, int64_t row, RowIndex column) {
  return {row, column.i2 / (arguments.x.ne[2] / arguments.weights.ne[2]),
          column.i3 / (arguments.x.ne[3] / arguments.weights.ne[3])};
}

// The natural logarithm of how much more slowly this pair turns than the first.
double slowdown(const RopeArguments& arguments, int64_t pair) {
  return std::log(double{arguments.freq_base}) * 2 * static_cast<double>(pair) / arguments.n_dims;
}

double angle(const RopeArguments& arguments, int64_t token, int64_t pair) {
  const Tensor& factors = arguments.frequency_factors;
  const double factor = factors.present() ? reinterpret_cast<const float*>(factors.data)[pair] : 1;
  const auto position = static_cast<double>(listed_index(arguments.positions, {token, 0, 0}));
  return position * arguments.freq_scale * std::exp(-slowdown(arguments, pair)) / factor;
}

// A rotation as `out = x * cosines + partners * sines`, element by element.
class Rotation {
 public:
  explicit Rotation(const RopeArguments& arguments)
      : arguments_(arguments), cosines_(arguments.n_dims), sines_(cosines_), partners_(cosines_) {}

  void apply(int64_t token, const float* x, float* out) {
    if (token != token_) turn_to(token);
    for (int64_t pair = 0; pair < pairs(); ++pair) {
      partners_[first(pair)] = x[second(pair)];
      partners_[second(pair)] = x[first(pair)];
    }
    const size_t count = partners_.size();
    simd::multiply(partners_.data(), sines_.data(), partners_.data(), count);
    simd::multiply(x, cosines_.data(), out, count);
    simd::add(out, partners_.data(), out, count);
  }

 private:
  int64_t pairs() const { return arguments_.n_dims / 2; }
  int64_t first(int64_t pair) const { return arguments_.mode == kRopeNeox ? pair : 2 * pair; }
  int64_t second(int64_t pair) const { return arguments_.mode == kRopeNeox ? pair + pairs() : 2 * pair + 1; }

  void turn_to(int64_t token) {
    token_ = token;
    for (int64_t pair = 0; pair < pairs(); ++pair) {
      const double theta = angle(arguments_, token, pair);
      cosines_[first(pair)] = static_cast<float>(std::cos(theta) * arguments_.attn_factor);
      cosines_[second(pair)] = cosines_[first(pair)];
      sines_[second(pair)] = static_cast<float>(std::sin(theta) * arguments_.attn_factor);
      sines_[first(pair)] = -sines_[second(pair)];
    }
  }

  const RopeArguments& arguments_;
  int64_t token_ = -1;
  std::vector<float> cosines_;
  std::vector<float> sines_;
  std::vector<float> partners_;
};

// Copies all elements through a dense array of `Element`, with `read(index, to)` and `write(index, from)`.
template <class Element, class Read, class Write>
void reshape(const CopyArguments& arguments, Read read, Write write, int64_t per_element = 1) {
  std::vector<Element> dense(arguments.x.elements() * per_element);
  Element* next = dense.data();
  for_each_row(arguments.x, [&](RowIndex index) {
    read(index, next);
    next += arguments.x.ne[0] * per_element;
  });
  next = dense.data();
  for_each_row(arguments.result, [&](RowIndex index) {
    write(index, next);
    next += arguments.result.ne[0] * per_element;
  });
}

}  // namespace

void run(const ElementMapArguments& arguments) {
  const int32_t op = arguments.result.op;
  const auto combine = op == kOpAdd ? simd::add : op == kOpSub ? simd::subtract : simd::multiply;
  const int64_t period = arguments.b.ne[0];
  RowReader read_a(arguments.a);
  RowReader read_b(arguments.b);
  compute_rows(arguments.result, [&](RowIndex index, float* out) {
    const float* a = read_a(index);
    const float* b = read_b(repeated(arguments.b, index));
    for (int64_t i = 0; i < arguments.a.ne[0]; i += period) combine(a + i, b, out + i, period);
  });
}

void run(const NormArguments& arguments) {
  const int64_t length = arguments.x.ne[0];
  RowReader read(arguments.x);
  compute_rows(arguments.result, [&](RowIndex index, float* out) {
    const float* x = read(index);
    const float mean = simd::dot(x, x, length) / static_cast<float>(length);
    simd::scale(x, 1 / std::sqrt(mean + arguments.eps), out, length);
  });
}

void run(const MulMatArguments& arguments) {
  const Tensor& weights = arguments.weights;
  RowReader read_weights(weights);
  RowReader read_x(arguments.x);
  compute_rows(arguments.result, [&](RowIndex column, float* out) {
    const float* x = read_x(column);
    for (int64_t row = 0; row < weights.ne[1]; ++row) {
      const RowIndex index = weight_row(arguments, row, column);
      out[row] = weights.type == Type::q8_0 ? simd::dot_q8_0(row_bytes(weights, index), x, weights.ne[0])
                                            : simd::dot(read_weights(index), x, weights.ne[0]);
    }
  });
}

double energy_of_terms(const MulMatArguments& arguments) {
  RowReader read_weights(arguments.weights);
  RowReader read_x(arguments.x);
  std::vector<float> terms(arguments.x.ne[0]);
  double energy = 0;
  for_each_row(arguments.x, [&](RowIndex column) {
    const float* x = read_x(column);
    for (int64_t row = 0; row < arguments.weights.ne[1]; ++row) {
      simd::multiply(read_weights(weight_row(arguments, row, column)), x, terms.data(), terms.size());
      energy += simd::dot(terms.data(), terms.data(), terms.size());
    }
  });
  return energy;
}

void run(const RopeArguments& arguments) {
  Rotation rotation(arguments);
  RowReader read(arguments.x);
  compute_rows(arguments.result, [&](RowIndex head, float* out) {
    const float* x = read(head);
    rotation.apply(head.i2, x, out);
    std::copy(x + arguments.n_dims, x + arguments.x.ne[0], out + arguments.n_dims);
  });
}

// A few roundings, and an exponential that magnifies the rounding of its argument by that argument's size.
double angle_error_bound(const RopeArguments& arguments) {
  constexpr double kFourUlps = 0x1p-21;
  double bound = 0;
  for (int64_t token = 0; token < arguments.x.ne[2]; ++token) {
    for (int64_t pair = 0; pair < arguments.n_dims / 2; ++pair) {
      bound = std::max(bound, std::abs(angle(arguments, token, pair)) * (1 + slowdown(arguments, pair)));
    }
  }
  return bound * kFourUlps;
}

void run(const SoftMaxArguments& arguments) {
  const int64_t length = arguments.x.ne[0];
  RowReader read_x(arguments.x);
  RowReader read_mask(arguments.mask);
  compute_rows(arguments.result, [&](RowIndex index, float* out) {
    simd::scale(read_x(index), arguments.scale, out, length);
    if (arguments.mask.present()) simd::add(out, read_mask(repeated(arguments.mask, index)), out, length);
    const float total = simd::exponentials(out, simd::largest(out, length), out, length);
    simd::scale(out, 1 / total, out, length);
  });
}

void run(const GluArguments& arguments) {
  const int64_t length = arguments.result.ne[0];
  const auto gated = arguments.variant == kGeGlu ? simd::geglu : simd::swiglu;
  RowReader read_gate(arguments.gate);
  RowReader read_value(arguments.value);
  compute_rows(arguments.result, [&](RowIndex index, float* out) {
    const float* row = read_gate(index);
    if (arguments.value.present()) {
      gated(row, read_value(index), out, length);
    } else if (arguments.swapped != 0) {
      gated(row + length, row, out, length);
    } else {
      gated(row, row + length, out, length);
    }
  });
}

void run(const UnaryArguments& arguments) {
  const auto gated = arguments.function == kUnaryGelu ? simd::geglu : simd::swiglu;
  const std::vector<float> ones(arguments.x.ne[0], 1);
  RowReader read(arguments.x);
  compute_rows(arguments.result,
               [&](RowIndex index, float* out) { gated(read(index), ones.data(), out, ones.size()); });
}

void run(const LayerNormArguments& arguments) {
  const int64_t length = arguments.x.ne[0];
  RowReader read(arguments.x);
  compute_rows(arguments.result, [&](RowIndex index, float* out) {
    const float* x = read(index);
    double sum = 0;
    for (int64_t i = 0; i < length; ++i) sum += x[i];
    for (int64_t i = 0; i < length; ++i) out[i] = static_cast<float>(x[i] - sum / length);
    const float variance = simd::dot(out, out, length) / static_cast<float>(length);
    simd::scale(out, 1 / std::sqrt(variance + arguments.eps), out, length);
  });
}

void run(const ConcatArguments& arguments) {
  Tensor part = arguments.result;
  for (const Tensor* source : {&arguments.a, &arguments.b}) {
    std::copy_n(source->ne, kDimensions, part.ne);
    run(CopyArguments{*source, part});
    part.data += source->ne[arguments.dimension] * part.nb[arguments.dimension];
  }
}

void run(const FlashAttentionArguments& arguments) {
  const Tensor& k = arguments.k;
  const int64_t value_size = arguments.v.ne[0];
  RowReader read_q(arguments.q);
  RowReader read_k(k);
  RowReader read_v(arguments.v);
  RowReader read_mask(arguments.mask);
  std::vector<float> scores(k.ne[1]);
  std::vector<float> term(value_size);
  compute_rows(arguments.result, [&](RowIndex index, float* out) {
    const RowIndex query{index.i2, index.i1, index.i3};
    const int64_t head = query.i2 / (arguments.q.ne[2] / k.ne[2]);
    const int64_t sequence = query.i3 / (arguments.q.ne[3] / k.ne[3]);
    const float* q = read_q(query);
    const float* mask = arguments.has_mask != 0 ? read_mask(repeated(arguments.mask, query)) : nullptr;
    std::vector<int64_t> seen;
    for (int64_t position = 0; position < k.ne[1]; ++position) {
      const float bias = mask != nullptr ? mask[position] : 0;
      if (bias == -INFINITY) continue;
      scores[seen.size()] =
          simd::dot(q, read_k({position, head, sequence}), k.ne[0]) * arguments.scale + bias;
      seen.push_back(position);
    }
    const float total = simd::exponentials(scores.data(), simd::largest(scores.data(), seen.size()),
                                           scores.data(), seen.size());
    std::fill_n(out, value_size, 0);
    for (size_t i = 0; i < seen.size(); ++i) {
      simd::scale(read_v({seen[i], head, sequence}), scores[i] / total, term.data(), value_size);
      simd::add(out, term.data(), out, value_size);
    }
  });
}

void run(const GetRowsArguments& arguments) {
  RowReader read(arguments.table);
  RowWriter write(arguments.result);
  for_each_row(arguments.result, [&](RowIndex index) {
    write(index, read({listed_index(arguments.indices, index), index.i2, index.i3}));
  });
}

void run(const SetRowsArguments& arguments) {
  RowReader read(arguments.rows);
  RowWriter write(arguments.table);
  for_each_row(arguments.rows, [&](RowIndex index) {
    write({listed_index(arguments.indices, index), index.i2, index.i3}, read(index));
  });
}

void run(const CopyArguments& arguments) {
  const Tensor& x = arguments.x;
  if (x.type == arguments.result.type) {
    reshape<std::byte>(
        arguments, [&](RowIndex index, std::byte* to) { pack_row(x, index, to); },
        [&](RowIndex index, const std::byte* from) { unpack_row(from, arguments.result, index); },
        static_cast<int64_t>(block_bytes(x.type)));
    return;
  }
  RowReader read(x);
  reshape<float>(
      arguments, [&](RowIndex index, float* to) { std::copy_n(read(index), x.ne[0], to); },
      RowWriter(arguments.result));
}

}  // namespace etsim::kernels::host
