// Softmax of scale * x + mask, with each row spread over up to 32 minions of a shire.
#include "kernels/arguments.hpp"
#include "kernels/et/lib/row_group.hpp"

namespace etsim::kernels::et {
namespace {

constexpr Vector<0> kLargest;
constexpr Vector<1> kTotal;
constexpr Vector<18> kScale;
constexpr Vector<19> kToBase2;

// Each pass starts again from x, unless the part is a single batch, which stays in the registers.
class SoftMaxPart {
 public:
  SoftMaxPart(const SoftMaxArguments& arguments, const Part& part) : lines_(part.units) {
    const RowIndex index = row_index(arguments.x, part.row);
    x_ = first_line(arguments.x, index, part);
    prefetch(x_, x_ + lines_ * kLineBytes);
    if (arguments.mask.present()) {
      mask_ = first_line(arguments.mask, repeated(arguments.mask, index), part);
      prefetch(mask_, mask_ + lines_ * kLineBytes);
    }
    result_ = first_line(arguments.result, index, part);
    broadcast(kScale, arguments.scale);
    broadcast(kToBase2, kLog2E);
  }

  void write(RowGroup& group) const {
    const bool reloads = lines_ > kBatchLines;
    broadcast(kLargest, -__builtin_inff());
    for_each_batch(lines_, [&](uint64_t offset, int32_t lines) {
      load_logits(offset, lines);
      each_of_lines<LowBatch>(lines, []<int>(auto logit) { maximum(kLargest, kLargest, logit); });
    });
    broadcast(kLargest, group.largest(kLargest));

    broadcast(kTotal, 0);
    for_each_batch(lines_, [&](uint64_t offset, int32_t lines) {
      if (reloads) load_logits(offset, lines);
      exponentiate();
      each_of_lines<LowBatch>(lines, []<int>(auto weight) { add(kTotal, kTotal, weight); });
    });
    constexpr auto kShare = kTotal;
    broadcast(kShare, reciprocal(group.sum(kTotal)));

    for_each_batch(lines_, [&](uint64_t offset, int32_t lines) {
      if (reloads) {
        load_logits(offset, lines);
        exponentiate();
      }
      await_sent_lines();
      each_pair([&](auto weight, auto share) { multiply(share, weight, kShare); });
      send_batch<HighBatch>(result_ + offset, lines);
    });
  }

 private:
  void load_logits(uint64_t offset, int32_t lines) const {
    load_batch<LowBatch>(x_ + offset, lines);
    LowBatch::each([]<int>(auto logit) { multiply(logit, logit, kScale); });
    if (mask_ == 0) return;
    await_sent_lines();
    load_batch<HighBatch>(mask_ + offset, lines);
    each_pair([](auto logit, auto mask) { add(logit, logit, mask); });
  }

  static void exponentiate() {
    LowBatch::each([]<int>(auto logit) { subtract(logit, logit, kLargest); });
    LowBatch::each([]<int>(auto logit) { multiply(logit, logit, kToBase2); });
    LowBatch::each([]<int>(auto logit) { exp2(logit, logit); });
  }

  int32_t lines_;
  uint64_t x_;
  uint64_t result_;
  uint64_t mask_ = 0;
};

}  // namespace

extern "C" int entry_point(void* params, void* env) {
  return on_workers<SoftMaxArguments>(params, env, [](const auto& arguments, const void* environment) {
    share_among_groups(environment, arguments.x.rows(), lines_in_row(arguments.x), kBatchLines,
                       [&](const Part& part, RowGroup& group) { SoftMaxPart(arguments, part).write(group); });
  });
}

}  // namespace etsim::kernels::et
