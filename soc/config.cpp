#include "soc/config.hpp"

#include <fmt/format.h>

#include <array>
#include <stdexcept>

namespace etsim::soc {
namespace {
constexpr std::array<std::string_view, 2> kMemoryModels{"chip", "flat"};
#define KEY(path) #path, [](Config & config) -> uint32_t& { return config.path; }
const std::array kKeys{
    ConfigKey{KEY(clock.minion_mhz), 100, 2000, Provenance::measured, "clock of minions and shire caches"},
    ConfigKey{KEY(chip.shires), 1, 32, Provenance::documented, "shires that run kernels"},
    ConfigKey{KEY(memory.model), 0, 1, Provenance::documented, "what lies below the L1", kMemoryModels},
};
}  // namespace

std::span<const ConfigKey> config_keys() { return kKeys; }

void validate(const Config& config) {
  Config copy = config;
  for (const ConfigKey& key : kKeys) {
    if (key.value(copy) < key.minimum || key.value(copy) > key.maximum) {
      throw std::invalid_argument(
          fmt::format("{} must be from {} to {}", key.name, key.minimum, key.maximum));
    }
  }
}

}  // namespace etsim::soc
