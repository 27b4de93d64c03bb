#include "runtime/launch/sampler.hpp"

#include <algorithm>

namespace etsim::runtime {

bool Sampler::must_time(const LaunchSignature& signature) {
  const Shape shape{signature.kernel, signature.layout};
  kind_ = &kinds_[{std::exchange(previous_, shape), shape, signature.steering}];
  return kind_->size() < kTimedOccurrences;
}

const LaunchReport* Sampler::find_stand_in(uint64_t untimed_instructions) const {
  constexpr uint64_t kParts = 200;  // branches on the data move the count a little
  const auto found = std::find_if(kind_->rbegin(), kind_->rend(), [&](const StandIn& stand_in) {
    const auto [fewer, more] = std::minmax(stand_in.untimed_instructions, untimed_instructions);
    return more - fewer <= fewer / kParts;
  });
  return found != kind_->rend() ? &found->report : nullptr;
}

void Sampler::add_timed(const LaunchReport& report, std::optional<uint64_t> untimed_instructions) {
  kind_->push_back({report, untimed_instructions.value_or(report.instructions)});
}

}  // namespace etsim::runtime
