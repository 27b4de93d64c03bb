// Attention without a matrix of scores: each query keeps a running softmax and a weighted sum of values.
//
// With fewer queries than harts, a group of one shire's harts shares each query's positions. Every member
// flushes its sums to the scratchpad and counts itself in at a barrier, and the last one merges them. It
// needs no evict, since it has not touched the others' lines before.
#include "kernels/et/lib/mul_mat.hpp"
#include "kernels/et/lib/scratchpad.hpp"
#include "kernels/et/lib/slab.hpp"

namespace etsim::kernels::et {
namespace {

constexpr float kHidden = -__builtin_inff();
constexpr int64_t kSlabBytes = kSlabElements * sizeof(float);

using Held = Slab<0>;                 // part of the query, or of the sum of values
using Streamed = Slab<kSlabVectors>;  // part of a key or a value
constexpr Vector<16> kScores;
constexpr Vector<17> kFactor;
constexpr Vector<18> kTemporary;

// A hart's sums, in its own lines of the scratchpad. The values follow in the next line, as whole slabs.
struct Sums {
  float largest;  // score; the other sums are over e^(score - largest), and unset while it is kHidden
  float weights;

  static int64_t bytes(int64_t values) {
    return kLineBytes + (values + kSlabElements - 1) / kSlabElements * kSlabBytes;
  }
  static volatile Sums& at(uint64_t address) { return *reinterpret_cast<volatile Sums*>(address); }
  static uint64_t values(uint64_t address, int64_t first) {
    return address + kLineBytes + first * sizeof(float);
  }
};

ETSIM_INLINE void add_streamed_times_factor() {
  Held::each([]<int kIndex>(auto sum) { multiply_add(sum, Streamed::kAt<kIndex>, kFactor, sum); });
}

ETSIM_INLINE void scale_held_by_factor() {
  Held::each([]<int>(auto sum) { multiply(sum, sum, kFactor); });
}

ETSIM_INLINE float held_dot_streamed() {
  Streamed::each([]<int kIndex>(auto sum) {
    if constexpr (kIndex < kSlabVectors / 2) {
      multiply(sum, sum, Held::kAt<kIndex>);
    } else {
      multiply_add(sum, sum, Held::kAt<kIndex>, Streamed::kAt<kIndex - kSlabVectors / 2>);
    }
  });
  add(kTemporary, Streamed::kAt<4>, Streamed::kAt<5>);
  add(kFactor, Streamed::kAt<6>, Streamed::kAt<7>);
  add(kTemporary, kTemporary, kFactor);
  return sum_of_lanes(kTemporary);
}

// One query on one hart, eight positions at a time. Hidden positions are not read.
class Attention {
 public:
  Attention(const FlashAttentionArguments& arguments, RowIndex query, uint64_t sums)
      : arguments_(arguments), query_(row_of(arguments.q, query).address), sums_(sums) {
    const RowIndex head{0, shared_matrix(query.i2, arguments.q.ne[2], arguments.k.ne[2]), query.i3};
    keys_ = row_of(arguments.k, head).address;
    values_ = row_of(arguments.v, head).address;
    if (arguments.has_mask != 0) mask_ = row_of(arguments.mask, repeated(arguments.mask, query));
  }

  void attend(int64_t first, int64_t step) {
    for (int64_t position = first; position < arguments_.k.ne[1]; position += step) {
      if (!load_mask(position)) continue;
      add_scores(position);
      add_values(position, turn_scores_into_weights());
    }
    Sums::at(sums_).largest = largest_;
    Sums::at(sums_).weights = weights_;
  }

 private:
  uint64_t scores_address() const { return reinterpret_cast<uint64_t>(scores_); }

  // Returns whether any of the positions is visible.
  bool load_mask(int64_t first) {
    broadcast(kScores, kHidden);
    set_mask(lanes_below(arguments_.k.ne[1] - first));
    if (mask_.address == 0) {
      broadcast(kScores, 0);
    } else if (arguments_.mask.type == Type::f16) {
      load<Type::f16>(kScores, mask_, first);
    } else {
      load(kScores, mask_, first);
    }
    set_mask(kAllLanes);
    store_words(kScores, scores_address());
    return maximum_of_lanes(kScores) != kHidden;
  }

  void add_scores(int64_t first) {
    const int64_t size = arguments_.k.ne[0];
    const uint64_t stride = arguments_.k.nb[1];
    const float scale = arguments_.scale;
    for (int64_t done = 0; done < size; done += kSlabElements) {
      Held::load<Type::f32>(query_ + done * sizeof(float), size - done);
      uint64_t key = keys_ + first * stride + done * block_bytes(Type::f16);
      for (int i = 0; i < kLanes; ++i, key += stride) {
        const float score = scores_[i];
        if (score == kHidden) continue;
        Streamed::load<Type::f16>(key, size - done);
        scores_[i] = score + scale * held_dot_streamed();
      }
    }
  }

  // Returns the factor by which the earlier sums shrink.
  float turn_scores_into_weights() {
    load_words(kScores, scores_address());
    maximum(kTemporary, kScores, kScores);
    broadcast(kFactor, largest_);
    const float candidate = maximum_of_lanes(kTemporary);
    if (candidate > largest_) largest_ = candidate;
    exponentiate(kFactor, largest_);
    exponentiate(kScores, largest_);
    store_words(kScores, scores_address());
    const float shrinkage = lane<0>(kFactor);
    weights_ = weights_ * shrinkage + sum_of_lanes(kScores);
    return shrinkage;
  }

  void add_values(int64_t first, float shrinkage) {
    const int64_t size = arguments_.v.ne[0];
    const uint64_t stride = arguments_.v.nb[1];
    for (int64_t done = 0; done < size; done += kSlabElements) {
      if (shrinkage == 0) {
        Held::clear();
      } else {
        Held::load_whole(Sums::values(sums_, done));
        broadcast(kFactor, shrinkage);
        scale_held_by_factor();
      }
      uint64_t value = values_ + first * stride + done * block_bytes(Type::f16);
      for (int i = 0; i < kLanes; ++i, value += stride) {
        const float weight = scores_[i];
        if (weight == 0) continue;
        broadcast(kFactor, weight);
        Streamed::load<Type::f16>(value, size - done);
        add_streamed_times_factor();
      }
      Held::store_whole(Sums::values(sums_, done));
    }
  }

  const FlashAttentionArguments& arguments_;
  uint64_t query_;
  uint64_t sums_;
  uint64_t keys_ = 0;
  uint64_t values_ = 0;
  Row mask_{};
  float largest_ = kHidden;
  float weights_ = 0;
  volatile float scores_[kLanes] = {};  // in memory, where a loop can pick a lane
};

// A query that sees no position gets zeros.
void merge(const Tensor& result, RowIndex query, uint64_t first_sums, uint32_t members) {
  const int64_t size = result.ne[0];
  const uint64_t step = Sums::bytes(size);
  const uint64_t end = first_sums + members * step;
  float largest = kHidden;
  for (uint64_t sums = first_sums; sums < end; sums += step) {
    const float candidate = Sums::at(sums).largest;
    if (candidate > largest) largest = candidate;
  }
  const Output output(row_of(result, RowIndex{query.i2, query.i1, query.i3}), size);
  for (int64_t done = 0; done < size; done += kSlabElements) {
    Held::clear();
    float weights = 0;
    for (uint64_t sums = first_sums; sums < end; sums += step) {
      const float own_weights = Sums::at(sums).weights;
      if (own_weights == 0) continue;
      broadcast(kFactor, Sums::at(sums).largest);
      Streamed::load_whole(Sums::values(sums, done));
      exponentiate(kFactor, largest);
      weights += lane<0>(kFactor) * own_weights;
      add_streamed_times_factor();
    }
    broadcast(kFactor, weights == 0 ? 0 : reciprocal(weights));
    scale_held_by_factor();
    // By way of memory, so that the code that stores at any alignment exists once.
    Held::store_whole(Sums::values(first_sums, done));
  }
  copy_elements<Type::f32>(Row{Sums::values(first_sums, 0), sizeof(float)}, output, 0, size);
}

void attend_as_member(uint32_t item, const FlashAttentionArguments* arguments, uint32_t members) {
  const uint32_t place = place_in_shire();
  const uint32_t member = place & (members - 1);
  const uint64_t bytes = Sums::bytes(arguments->v.ne[0]);
  const uint64_t sums = kOwnScratchpad + place * bytes;
  const RowIndex query = row_index(arguments->q, item);
  Attention(*arguments, query, sums).attend(int64_t{member} * kLanes, int64_t{members} * kLanes);
  if (members > 1) {
    for (uint64_t line = sums; line < sums + bytes; line += kLineBytes) flush_to_l2(line);
    if (!arrives_last(place / members, members)) return;
  }
  merge(arguments->result, query, sums - member * bytes, members);
}

}  // namespace

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const FlashAttentionArguments*>(params);
  if (arguments.k.type != Type::f16 || arguments.v.type != Type::f16 ||
      arguments.v.ne[0] > kMaxAttentionValues) {
    return kUnsupported;
  }
  const Team team = team_of(env);
  if (team.rank >= team.size) return kDone;
  // A group grows only while each query still gets one of its own, so it passes its barrier once.
  const int64_t queries = arguments.q.rows();
  int doublings = 0;
  while (2U << doublings <= kHartsPerShire && (2 * queries) << doublings <= team.size &&
         int64_t{kLanes} << doublings < arguments.k.ne[1]) {
    ++doublings;
  }
  const uint32_t place = place_in_shire();
  const uint32_t first = team.rank - (place - (place >> doublings)) * (team.size / kHartsPerShire);
  if (first >= queries) return kDone;
  const auto work = [](uint32_t item, const FlashAttentionArguments* shared, uint32_t members) {
    attend_as_member(item, shared, members);
  };
  return work_through(first, team.size, queries, work, &arguments, 1U << doublings);
}

}  // namespace etsim::kernels::et
