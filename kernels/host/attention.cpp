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

double energy_of_terms(const FlashAttentionArguments& arguments, int64_t element) {
  constexpr double kSmallestHalf = 0x1p-14;
  constexpr double kLostOverRounded = 0x1p9;  // a weight that is flushed is all error
  const auto& [q, k, v, mask, result, scale, has_mask] = arguments;
  const RowIndex out = numbered_row(result, element / result.ne[0]);
  const RowIndex token{out.i2, out.i1, out.i3};
  const std::span query(reinterpret_cast<const float*>(row_bytes(q, token)), q.ne[0]);
  const int64_t key_head = token.i2 / (q.ne[2] / k.ne[2]);
  const auto at = [&](int64_t position) { return RowIndex{position, key_head, token.i3}; };
  RowReader read_key(k);
  RowReader read_value(v);
  RowReader read_mask(mask);
  const float* biases = has_mask != 0 ? read_mask(repeated(mask, token)) : nullptr;

  struct Position {
    int64_t number;
    double weight;
    double value;
  };
  std::vector<Position> seen;
  double highest = -INFINITY;
  for (int64_t i = 0; i < k.ne[1]; ++i) {
    const double bias = biases != nullptr ? biases[i] : 0;
    if (bias == -INFINITY) continue;
    const double score = scale * std::inner_product(query.begin(), query.end(), read_key(at(i)), 0.0) + bias;
    seen.push_back({i, score, read_value(at(i))[element % result.ne[0]]});
    highest = std::max(highest, score);
  }
  double total = 0;
  double sum = 0;
  for (Position& position : seen) {
    position.weight = std::exp(position.weight - highest);
    total += position.weight;
    sum += position.weight * position.value;
  }

  double energy = 0;
  double lost = 0;
  std::vector<double> pulls(query.size());
  for (const auto& [number, weight, value] : seen) {
    energy += std::pow(weight * value, 2);
    if (weight < kSmallestHalf) lost += weight * std::abs(value);
    const float* key = read_key(at(number));
    for (size_t i = 0; i < pulls.size(); ++i)
      pulls[i] += scale * query[i] * key[i] * weight * (value - sum / total);
  }
  energy +=
      std::inner_product(pulls.begin(), pulls.end(), pulls.begin(), std::pow(kLostOverRounded * lost, 2));
  return seen.empty() ? 0 : energy / (total * total);
}

}  // namespace etsim::kernels::host
