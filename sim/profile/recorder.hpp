// The observer behind every profile and picture.
#pragma once

#include <memory>
#include <set>
#include <vector>

#include "runtime/device.hpp"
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

  Recorder(const HartChoice& choice, const runtime::LoadedKernel& kernel, const soc::Config& config);
  ~Recorder() override;

  soc::ShireObserver* shire(unsigned id) override;
  void link_used(unsigned link, unsigned bytes) override;
  void mesh_crossed(uint32_t waited) override { fabric_.cross_mesh(waited); }
  void dram_used(unsigned channel, bool write, uint32_t cycles) override;
  void window_ended(uint32_t end) override { fabric_.advance_to(end); }

  Recording finish();

 private:
  class ShireRecorder;

  std::vector<std::unique_ptr<ShireRecorder>> shires_;
  Traffic traffic_;
  FabricLoad fabric_;
  uint64_t code_;  // its link address
};

}  // namespace etsim::sim
