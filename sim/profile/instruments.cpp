#include "sim/profile/instruments.hpp"

namespace etsim::sim {

InstrumentList make_profile_instruments(const SimulationOptions& /*options*/, const soc::Config& /*config*/) {
  return {};
}

}  // namespace etsim::sim
