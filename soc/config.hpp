// Every constant of the timing model. `config_keys()` gives each its name, range and source.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace etsim::soc {

enum MemoryModel : uint32_t { kChipMemory, kFlatMemory };

struct Config {
  struct Clock {
    uint32_t minion_mhz = 600;
  } clock;
  struct Chip {
    uint32_t shires = 32;
  } chip;
  struct Memory {
    uint32_t model = kChipMemory;
  } memory;
  struct Host {
    uint32_t launch_first_shire_ns = 92'200;
    uint32_t launch_all_shires_ns = 103'700;
    uint32_t copy_setup_ns = 125'000;
    uint32_t copy_in_mb_per_s = 7'150;
    uint32_t copy_out_mb_per_s = 7'150;
  } host;
};

enum class Provenance : uint8_t { documented, rtl, measured, inferred, fitted };

struct ConfigKey {
  std::string_view name;  // "clock.minion_mhz"
  uint32_t& (*value)(Config&);
  uint32_t minimum;
  uint32_t maximum;
  Provenance provenance;
  std::string_view meaning;
  std::span<const std::string_view> choices = {};  // if any, the value is an index into these
};

std::span<const ConfigKey> config_keys();

// Throws std::invalid_argument, naming the key, for a value out of range or a combination that cannot be.
void validate(const Config& config);

}  // namespace etsim::soc
