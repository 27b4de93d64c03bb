#include "sim/result/known_errors.hpp"

#include <fmt/core.h>

#include <array>
#include <map>

namespace etsim::sim {
namespace {

using enum soc::Counter;

// With fewer requests, the start of a launch would decide.
constexpr uint64_t kFewestRequests = 16'384;
constexpr uint64_t kLongWait = 100;

struct Regime {
  std::string_view name;
  std::string_view symptom;
  bool (*holds)(const soc::Counters& counted, double dram_load);
};

constexpr std::array kRegimes{
    Regime{"crowded-homes",
           "reads pile up at a few banks of the L3 or the DRAM, as with rows a power of two apart. Its "
           "cycles may be out by a factor of two or more, and ranked wrongly",
           [](const soc::Counters& counted, double dram_load) {
             // Behind a DRAM that is busy throughout they wait too, and that the model has right.
             return dram_load < 0.5 && counted[mesh_wait_cycles] > kLongWait * counted[mesh_requests] &&
                    2 * (counted[l3_hits] + counted[l3_misses]) > counted[mesh_requests];
           }},
    Regime{"shared-lines",
           "copies or remote reads queue for the same lines of a scratchpad. A card may take up to half as "
           "long again",
           [](const soc::Counters& counted, double /*dram_load*/) {
             return 2 * counted[line_order_waits] > counted[mesh_requests];
           }}};

// The part of the launch for which its lines would hold all channels.
double dram_load_of(const soc::LaunchResult& launch, const soc::Config& config) {
  const auto lines = static_cast<double>(launch.counters[dram_reads] + launch.counters[dram_writes]);
  const double microseconds = lines / (2 * soc::kMemoryShires) * config.dram.line_interval_ps / 1e6;
  return microseconds * config.clock.minion_mhz / static_cast<double>(launch.cycles);
}

}  // namespace

std::vector<KnownError> known_errors(std::span<const runtime::LaunchRecord> launches,
                                     const soc::Config& config) {
  std::vector<KnownError> errors;
  for (const Regime& regime : kRegimes) {
    std::map<std::string, uint64_t> by_kernel;
    for (const runtime::LaunchRecord& record : launches) {
      const soc::Counters& counted = record.device.counters;
      if (counted[mesh_requests] >= kFewestRequests &&
          regime.holds(counted, dram_load_of(record.device, config)))
        ++by_kernel[record.kernel];
    }
    for (const auto& [kernel, count] : by_kernel) {
      errors.push_back({std::string(regime.name), kernel, count,
                        fmt::format("The model is known to be off for {}: {}.", kernel, regime.symptom)});
    }
  }
  return errors;
}

}  // namespace etsim::sim
