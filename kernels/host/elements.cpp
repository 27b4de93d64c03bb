// The operations that compute each element from the elements in its place.
#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/host/operations.hpp"
#include "kernels/host/rows.hpp"
#include "kernels/host/simd.hpp"

namespace etsim::kernels::host {
namespace {

constexpr int64_t kCostOfAnActivation = 8;

void softplus(const float* x, float* out, size_t count) {
  std::transform(x, x + count, out,
                 [](float value) { return std::max(value, 0.0F) + std::log1p(std::exp(-std::abs(value))); });
}

}  // namespace

void run(const ElementMapArguments& arguments) {
  const int32_t op = arguments.result.op;
  const auto combine = op == kOpAdd   ? simd::add
                       : op == kOpSub ? simd::subtract
                       : op == kOpMul ? simd::multiply
                                      : simd::divide;
  const int64_t length = arguments.a.ne[0];
  const int64_t period = arguments.b.ne[0];
  share_rows(arguments.result, length, [&](const RowRange& rows) {
    RowReader read_a(arguments.a);
    RowReader read_b(arguments.b);
    std::vector<float> repeats(period < length ? length : 0);
    compute_rows(rows, [&](RowIndex index, float* out) {
      const float* b = read_b(repeated(arguments.b, index));
      if (period < length) {
        std::copy_n(b, period, repeats.data());
        for (int64_t done = period; done < length; done *= 2) {
          std::copy_n(repeats.data(), std::min(done, length - done), repeats.data() + done);
        }
        b = repeats.data();
      }
      combine(read_a(index), b, out, length);
    });
  });
}

void run(const UnaryArguments& arguments) {
  const auto function = arguments.function == kUnaryGelu      ? simd::gelu
                        : arguments.function == kUnarySilu    ? simd::silu
                        : arguments.function == kUnarySigmoid ? simd::sigmoid
                                                              : softplus;
  const int64_t length = arguments.x.ne[0];
  share_rows(arguments.result, length * kCostOfAnActivation, [&](const RowRange& rows) {
    RowReader read(arguments.x);
    compute_rows(rows, [&](RowIndex index, float* out) { function(read(index), out, length); });
  });
}

void run(const ScaleArguments& arguments) {
  const std::vector<float> bias(arguments.x.ne[0], arguments.bias);
  share_rows(arguments.result, arguments.x.ne[0], [&](const RowRange& rows) {
    RowReader read(arguments.x);
    compute_rows(rows, [&](RowIndex index, float* out) {
      simd::scale_and_add(read(index), arguments.scale, bias.data(), out, bias.size());
    });
  });
}

void run(const ClampArguments& arguments) {
  const int64_t length = arguments.x.ne[0];
  share_rows(arguments.result, length, [&](const RowRange& rows) {
    RowReader read(arguments.x);
    compute_rows(rows, [&](RowIndex index, float* out) {
      const float* x = read(index);
      for (int64_t i = 0; i < length; ++i) out[i] = std::max(std::min(x[i], arguments.most), arguments.least);
    });
  });
}

void run(const GluArguments& arguments) {
  const auto gated = arguments.variant == kGeGlu ? simd::geglu : simd::swiglu;
  const int64_t length = arguments.result.ne[0];
  share_rows(arguments.result, length * kCostOfAnActivation, [&](const RowRange& rows) {
    RowReader read_gate(arguments.gate);
    RowReader read_value(arguments.value);
    compute_rows(rows, [&](RowIndex index, float* out) {
      const float* row = read_gate(index);
      if (arguments.value.present()) {
        gated(row, read_value(index), out, length);
      } else if (arguments.swapped != 0) {
        gated(row + length, row, out, length);
      } else {
        gated(row, row + length, out, length);
      }
    });
  });
}

}  // namespace etsim::kernels::host
