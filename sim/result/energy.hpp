// An estimate of the board's energy: events times their measured energy, plus idle power times time.
#pragma once

#include <array>
#include <filesystem>

#include "soc/counters.hpp"

namespace etsim::sim {

struct Energy {
  double switching_joules = 0;
  double idle_joules = 0;

  double joules() const { return switching_joules + idle_joules; }
};

class EnergyModel {
 public:
  // `probes` is the folder that holds hardware/energy.tsv.
  explicit EnergyModel(const std::filesystem::path& probes);

  Energy estimate(const soc::Counters& counters, double seconds) const;

 private:
  std::array<double, soc::kCounterNames.size()> picojoules_{};
  double idle_watts_ = 0;
};

}  // namespace etsim::sim
