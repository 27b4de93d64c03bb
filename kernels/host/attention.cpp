// Softmax, alone and within flash attention.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

#include "kernels/host/operations.hpp"
#include "kernels/host/rows.hpp"
#include "kernels/host/simd.hpp"

namespace etsim::kernels::host {
namespace {

constexpr int64_t kCostOfAnExponential = 8;

void soft_max(const float* x, float scale, const float* mask, float* out, size_t length) {
  if (mask != nullptr) {
    simd::scale_and_add(x, scale, mask, out, length);
  } else {
    simd::scale(x, scale, out, length);
  }
  const double total = simd::exponentials(out, simd::largest(out, length), out, length);
  simd::scale(out, static_cast<float>(1 / total), out, length);
}

// One query at a time, over the positions that its mask lets it see.
class Attention {
 public:
  explicit Attention(const FlashAttentionArguments& arguments)
      : arguments_(arguments), read_q_(arguments.q), read_mask_(arguments.mask) {}

  void attend(RowIndex query, float* out) {
    find_visible(arguments_.has_mask != 0 ? read_mask_(repeated(arguments_.mask, query)) : nullptr);
    const simd::Rows q{Type::f32, reinterpret_cast<const std::byte*>(read_q_(query)), 0, 1};
    for (const Stretch& stretch : visible_) {
      simd::add_products(rows_of(arguments_.k, query, stretch), q, arguments_.k.ne[0],
                         &scores_[stretch.score], 0);
    }
    if (!visible_.empty()) {
      soft_max(scores_.data(), arguments_.scale, biases_.empty() ? nullptr : biases_.data(), scores_.data(),
               scores_.size());
    }
    std::fill_n(out, arguments_.v.ne[0], 0.0F);
    for (const Stretch& stretch : visible_) {
      simd::add_scaled_rows(rows_of(arguments_.v, query, stretch), &scores_[stretch.score],
                            arguments_.v.ne[0], out);
    }
  }

 private:
  // Neighbouring positions, whose scores start at `score`.
  struct Stretch {
    int64_t position;
    size_t count;
    size_t score;
  };

  // Each stretch has a sum of its own, which keeps the rounding errors of a long context small.
  static constexpr int64_t kLongestStretch = 256;

  void find_visible(const float* mask) {
    constexpr float kHidden = -std::numeric_limits<float>::infinity();
    const int64_t positions = arguments_.k.ne[1];
    visible_.clear();
    biases_.clear();
    size_t seen = 0;
    for (int64_t first = 0; first < positions;) {
      int64_t end = std::min(first + kLongestStretch, positions);
      if (mask != nullptr) end = std::find(mask + first, mask + end, kHidden) - mask;
      if (end == first) {
        ++first;
        continue;
      }
      if (mask != nullptr) biases_.insert(biases_.end(), mask + first, mask + end);
      visible_.push_back({first, static_cast<size_t>(end - first), seen});
      seen += end - first;
      first = end;
    }
    scores_.assign(seen, 0);
  }

  simd::Rows rows_of(const Tensor& cache, RowIndex query, const Stretch& stretch) const {
    const RowIndex first{stretch.position, query.i2 / (arguments_.q.ne[2] / cache.ne[2]),
                         query.i3 / (arguments_.q.ne[3] / cache.ne[3])};
    return {cache.type, row_bytes(cache, first), cache.nb[1], stretch.count};
  }

  const FlashAttentionArguments& arguments_;
  RowReader read_q_;
  RowReader read_mask_;
  std::vector<Stretch> visible_;
  std::vector<float> biases_;
  std::vector<float> scores_;
};

}  // namespace

void run(const SoftMaxArguments& arguments) {
  const int64_t length = arguments.x.ne[0];
  share_rows(arguments.result, length * kCostOfAnExponential, [&](const RowRange& rows) {
    RowReader read_x(arguments.x);
    RowReader read_mask(arguments.mask);
    compute_rows(rows, [&](RowIndex index, float* out) {
      const float* mask = arguments.mask.present() ? read_mask(repeated(arguments.mask, index)) : nullptr;
      soft_max(read_x(index), arguments.scale, mask, out, length);
    });
  });
}

void run(const FlashAttentionArguments& arguments) {
  const int64_t cost = arguments.k.ne[1] * (arguments.k.ne[0] + arguments.v.ne[0]);
  share_rows(arguments.result, cost, [&](const RowRange& rows) {
    Attention attention(arguments);
    compute_rows(rows, [&](RowIndex index, float* out) {
      attention.attend({index.i2, index.i1, index.i3}, out);
    });
  });
}

double size_of_score_terms(const FlashAttentionArguments& arguments) {
  std::vector<double> key_squares(arguments.k.ne[0]);
  double keys = 0;
  RowReader read_key(arguments.k);
  for_each_row(arguments.k, [&](RowIndex row) {
    const std::span key(read_key(row), key_squares.size());
    // A cache holds zeros, or anything at all, where no token is yet.
    if (!std::isnormal(std::inner_product(key.begin(), key.end(), key.begin(), 0.0))) return;
    for (size_t i = 0; i < key.size(); ++i) key_squares[i] += double{key[i]} * key[i];
    ++keys;
  });
  double largest = 0;
  RowReader read_query(arguments.q);
  for_each_row(arguments.q, [&](RowIndex row) {
    largest = std::max(
        largest, std::inner_product(key_squares.begin(), key_squares.end(), read_query(row), 0.0, std::plus(),
                                    [](double square, double query) { return square * query * query; }));
  });
  return std::abs(arguments.scale) * std::sqrt(largest / std::max(keys, 1.0));
}

}  // namespace etsim::kernels::host
