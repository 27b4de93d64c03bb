#include "sim/sampler.hpp"

namespace etsim::sim {

bool Sampler::is_timed(const runtime::LaunchSignature& signature) {
  History& history = histories_[{std::exchange(previous_, signature), signature}];
  const bool timed = history.timed < kTimedOccurrences;
  if (timed) history = {.timed = history.timed + 1, .last_timed = stand_ins_.size()};
  stand_ins_.push_back(history.last_timed);
  return timed;
}

void Sampler::credit(std::span<runtime::LaunchRecord> records) const {
  for (size_t i = 0; i < records.size(); ++i) {
    const runtime::LaunchReport& stand_in = records[stand_ins_.at(i)].device;
    records[i].device.cycles = stand_in.cycles;
    records[i].device.counters = stand_in.counters;
  }
}

}  // namespace etsim::sim
