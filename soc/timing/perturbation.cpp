#include "soc/timing/perturbation.hpp"

#include <algorithm>
#include <random>

namespace etsim::soc {

Config perturbed(Config config, uint32_t seed) {
  // The standard fixes this generator's numbers, but not its distributions'.
  std::mt19937 random(seed);
  for (const ConfigKey& key : config_keys()) {
    if (!key.perturbed) continue;
    const uint64_t sixteenths = 16 + random() % 49;
    const uint64_t value = key.value(config);
    const uint64_t scaled = random() % 2 == 0 ? value * sixteenths / 16 : value * 16 / sixteenths;
    key.value(config) = std::clamp<uint64_t>(scaled, key.minimum, key.maximum);
  }
  return config;
}

}  // namespace etsim::soc
