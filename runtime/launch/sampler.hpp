// A sampled run: every launch is executed untimed, and the first of each kind again with caches and cycles.
#pragma once

#include <map>
#include <set>

#include "runtime/launch/trials.hpp"

namespace etsim::runtime {

class Sampler {
 public:
  struct Outcome {
    LaunchReport report = {};
    Changes changes = {};
    Sample sample = {};
    bool simulated = true;
  };

  Sampler(Device& device, const SamplingOptions& options, LaunchWatcher* watcher);
  ~Sampler() { device_.take_over_l3({}); }
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;

  Outcome launch(const LaunchRequest& request, const LaunchOptions& options, WatchedLaunch& watched);
  void set_l3_as_before() { device_.set_l3(history_.traffic(footprint_.value(), {})); }
  void end_launch() { history_.add_launch(footprint_.value()); }  // it must follow each

 private:
  // Launches that do the same work, and find the L3 much the same.
  struct Kind {
    uint32_t number = 0;
    uint64_t instructions = 0;  // untimed
    uint64_t lines = 0;
    unsigned samples = 0;
    uint64_t cycles = 0;  // of all of them
    soc::Counters counters = {};
    bool shortened = false;
  };

  Kind& kind_of(const LaunchRequest& request, const Digest& signature, const Footprint& footprint,
                uint64_t instructions);
  bool is_insisted_on(const WatchedLaunch& watched) const {
    return watcher_ != nullptr && watcher_->insists_on(watched);
  }
  bool wants_a_sample(const Kind& kind) const;
  // These replace the trial with the one whose effects stand.
  void sample(Kind& kind, Trials& trials, Trial& trial, const Footprint& footprint,
              const LaunchRequest& request, const WatchedLaunch& watched, uint64_t max_cycles);
  void time_alone(Trials& trials, Trial& trial, const Footprint& footprint, const WatchedLaunch& watched);
  void find_used_scratchpads(const soc::Trail& trail);

  Device& device_;
  SamplingOptions options_;
  LaunchWatcher* watcher_;
  L3History history_;
  std::optional<Footprint> footprint_;  // of the latest launch
  std::map<Digest, std::vector<Kind>> kinds_;
  uint32_t last_kind_ = 0;
  unsigned second_samples_ = 0;
  std::set<const KernelFile*> timed_to_the_end_;
  std::set<uint64_t> scratchpad_pages_;  // that earlier launches have used
  std::vector<soc::AddressRange> used_scratchpads_;
};

}  // namespace etsim::runtime
