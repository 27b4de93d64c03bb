// The observer behind every profile and picture.
#pragma once

#include <memory>
#include <set>
#include <vector>

#include "sim/profile/recording.hpp"
#include "soc/timing/observer.hpp"

namespace etsim::sim {

struct HartChoice {
  std::set<unsigned> profiled;  // if empty, all are
  std::set<unsigned> followed;  // step by step

  bool profiles(unsigned hart) const { return profiled.empty() || profiled.contains(hart); }
};

// Watches one launch.
class Recorder final : public soc::LaunchObserver {
 public:
  static constexpr size_t kMostSteps = 4'000'000;  // the followed harts share them equally

  // `displacement` is the kernel's device address minus its link address.
  Recorder(const HartChoice& choice, uint64_t displacement);
  ~Recorder() override;

  soc::ShireObserver* shire(unsigned id) override;
  void link_used(unsigned link, unsigned bytes) override { traffic_.links[link] += bytes; }
  void dram_used(unsigned channel, bool write) override;
  void window_ended(uint32_t end) override { now_ = end; }

  Recording finish();

 private:
  class ShireRecorder;

  std::vector<std::unique_ptr<ShireRecorder>> shires_;
  Traffic traffic_;
  std::vector<uint32_t> dram_lines_;
  uint32_t now_ = 0;
};

}  // namespace etsim::sim
