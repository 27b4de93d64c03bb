// What the command line can say to each command. docs/cli.md explains every option.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/options/profile_options.hpp"
#include "soc/launch.hpp"

namespace etsim::sim {

enum ExitStatus : int { kFine = 0, kFinding = 1, kBadInput = 2 };

// The cores that this process may use.
unsigned host_cores();

// Decimal, or hexadecimal after 0x. A leading zero does not make it octal.
std::optional<uint64_t> parse_unsigned(std::string_view text);

struct ConfigOptions {
  std::optional<std::string> file;
  std::vector<std::string> settings;
};

struct CommonOptions {
  ConfigOptions config;
  std::optional<std::string> json;
  unsigned threads = host_cores();
};

struct SimulationOptions : CommonOptions {
  bool untimed = false;
  bool check = false;
  ProfileOptions profile;
  std::optional<uint64_t> max_cycles;
};

struct RunOptions : SimulationOptions {
  std::string trace = "llama32-1b-decode";
  std::string kernels = "fused";
  std::vector<std::string> enable;
  std::vector<std::string> disable;
  bool fill_in = false;
  bool uberkernel = false;
  std::optional<std::string> weights;
  std::optional<std::string> ggml_version;
  std::vector<std::string> references;  // if empty, the host's SIMD, and Vulkan where there is a device
  bool tune_vulkan = false;
  bool allow_lower_precision = false;
  std::optional<uint32_t> layers;
  bool sample = false;
};

struct ExecOptions : SimulationOptions {
  std::string kernel;
  uint32_t shire_mask = 1;
  uint32_t minion_mask = 0xffffffff;
};

struct CaptureOptions {
  std::string model;
  std::string trace;
  std::optional<uint32_t> context;
  uint32_t batch = 1;
  uint32_t steps = 0;
  bool flash_attention = false;
  std::optional<std::string> prompt;
  bool graph_only = false;
  unsigned threads = host_cores();
};

struct CalibrateOptions : CommonOptions {
  std::optional<std::string> table;
  std::vector<std::string> patterns;
};

}  // namespace etsim::sim
