// RoPE, with its angles in double.
#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <cmath>
#include <cstring>
#include <numbers>
#include <utility>

#include "kernels/host/operations.hpp"
#include "kernels/host/rows.hpp"
#include "kernels/host/simd.hpp"

namespace etsim::kernels::host {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

// On the stack for common heads, where allocating would take as long as rotating.
template <class Entry>
using Table = boost::container::small_vector<Entry, 128>;

// The turns that each pair makes from one position to the next.
Table<double> speeds_of(const RopeArguments& arguments) {
  const auto* factors = reinterpret_cast<const float*>(arguments.frequency_factors.data);
  const double ratio = std::pow(double{arguments.freq_base}, -2.0 / arguments.n_dims);
  Table<double> speeds(arguments.n_dims / 2, boost::container::default_init);
  double speed = arguments.freq_scale / kTurn;
  for (size_t pair = 0; pair < speeds.size(); ++pair, speed *= ratio) {
    speeds[pair] = factors != nullptr ? speed / factors[pair] : speed;
  }
  return speeds;
}

double position_of(const RopeArguments& arguments, int64_t token) {
  return static_cast<double>(listed_index(arguments.positions, {token, 0, 0}));
}

// Keeps a token's cosines and sines for all its heads.
class Rotation {
 public:
  Rotation(const RopeArguments& arguments, const Table<double>& speeds)
      : arguments_(arguments),
        speeds_(speeds),
        cosines_(arguments.n_dims, boost::container::default_init),
        sines_(arguments.n_dims, boost::container::default_init) {}

  void apply(int64_t token, const simd::Heads& heads) {
    const auto pairing = arguments_.mode == kRopeNormal ? simd::Pairing::neighbours : simd::Pairing::halves;
    if (std::exchange(token_, token) != token) {
      Table<double> turns = speeds_;
      for (uint32_t pair = 0; arguments_.has_sections() && pair < turns.size(); ++pair)
        turns[pair] *= position_of(arguments_, token + arguments_.section_of(pair) * arguments_.x.ne[2]);
      simd::fill_rotation_tables(turns.data(), arguments_.has_sections() ? 1 : position_of(arguments_, token),
                                 arguments_.attn_factor, pairing, cosines_.data(), sines_.data(),
                                 speeds_.size());
    }
    simd::rotate(heads, pairing, cosines_.data(), sines_.data(), speeds_.size());
    const int64_t turned = arguments_.n_dims;
    for (size_t head = 0; head < heads.count && turned < arguments_.x.ne[0]; ++head) {
      std::memmove(heads.out + head * heads.out_stride + turned, heads.x + head * heads.x_stride + turned,
                   (arguments_.x.ne[0] - turned) * sizeof(float));
    }
  }

 private:
  const RopeArguments& arguments_;
  const Table<double>& speeds_;
  int64_t token_ = -1;
  Table<float> cosines_;
  Table<float> sines_;
};

}  // namespace

void run(const RopeArguments& arguments) {
  const Tensor& x = arguments.x;
  const Tensor& result = arguments.result;
  const Table<double> speeds = speeds_of(arguments);
  share_rows(result, x.ne[0], [&](const RowRange& rows) {
    Rotation rotation(arguments, speeds);
    RowReader read(x);
    if (!has_dense_floats(x) || !has_dense_floats(result)) {
      compute_rows(rows, [&](RowIndex head, float* out) {
        rotation.apply(head.i2, {read(head), 0, out, 0, 1});
      });
      return;
    }
    // Heads are short, so those of a token go in one call.
    for (int64_t row = rows.first; row < rows.end;) {
      const RowIndex head = numbered_row(result, row);
      const int64_t count = std::min(result.ne[1] - head.i1, rows.end - row);
      rotation.apply(head.i2,
                     {read(head), x.nb[1] / sizeof(float), reinterpret_cast<float*>(row_bytes(result, head)),
                      result.nb[1] / sizeof(float), static_cast<size_t>(count)});
      row += count;
    }
  });
}

// A few roundings, and an exponential that magnifies the rounding of its argument by that argument's size.
double angle_error_bound(const RopeArguments& arguments) {
  constexpr double kFourUlps = 0x1p-21;
  double farthest = 0;
  for (int64_t token = 0; token < arguments.positions.ne[0]; ++token) {
    farthest = std::max(farthest, std::abs(position_of(arguments, token)));
  }
  const Table<double> speeds = speeds_of(arguments);
  double bound = 0;
  for (size_t pair = 0; pair < speeds.size(); ++pair) {
    const double argument =
        std::log(double{arguments.freq_base}) * 2 * static_cast<double>(pair) / arguments.n_dims;
    bound = std::max(bound, std::abs(farthest * speeds[pair] * kTurn) * (1 + argument));
  }
  return bound * kFourUlps;
}

}  // namespace etsim::kernels::host
