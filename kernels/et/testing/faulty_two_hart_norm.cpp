// Built only for the tests: the two-hart norm, over a link that skips the step which its arguments name.
#include "kernels/et/lib/two_hart_norm.hpp"
#include "kernels/et/testing/omission.hpp"

namespace etsim::kernels::et {
namespace {

struct FaultyLink {
  Omission omission;

  bool keeps(Step step) const { return omission.step != step || omission.thread != hart_id() % 2; }

  void flush(uint64_t line) const {
    if (keeps(Step::flush)) SiblingLink::flush(line);
  }
  void evict(uint64_t line) const {
    if (keeps(Step::evict)) SiblingLink::evict(line);
  }
  void signal() const {
    if (keeps(Step::signal)) SiblingLink::signal();
  }
  void await() const {
    if (keeps(Step::await)) SiblingLink::await();
  }
};

}  // namespace

extern "C" int entry_point(void* params, void* env) {
  const auto& arguments = *static_cast<const FaultyNormArguments*>(params);
  const auto first_pass = [&arguments](const Chunk& half) { return sum_of_squares(arguments.norm.x, half); };
  return normalise_with_two_harts(arguments.norm, env, first_pass, FaultyLink{arguments.omission});
}

}  // namespace etsim::kernels::et
