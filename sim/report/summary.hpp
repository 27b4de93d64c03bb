// What the report needs from a result of `etsim run` or `etsim exec`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/profile/cause_cycles.hpp"
#include "sim/profile/mesh_links.hpp"
#include "soc/config.hpp"
#include "soc/counters.hpp"

namespace etsim::workloads {
class JsonField;
}

namespace etsim::sim {

struct Summary {
  // A kernel's launches together. A host's time is present only if each launch has one.
  struct Kernel {
    std::string name;
    uint64_t launches = 0;
    uint64_t kernel_cycles = 0;
    uint64_t launch_cycles = 0;
    std::optional<double> simd_seconds = 0.0;
    std::optional<double> vulkan_seconds = 0.0;

    uint64_t cycles() const { return kernel_cycles + launch_cycles; }
  };

  struct ProfiledKernel {
    std::string name;
    uint64_t cycles = 0;
    double idle_shires = 0;
    CauseCycles causes;
    soc::Counters counters;
  };

  struct Shire {
    uint64_t busy_cycles = 0;
    uint64_t bank_bytes = 0;
  };

  struct Profile {
    uint64_t cycles = 0;
    std::vector<unsigned> chosen_harts;   // empty for all
    std::vector<ProfiledKernel> kernels;  // the costliest first
    std::vector<Shire> shires;
    std::vector<LinkLoad> links;
    std::vector<uint64_t> channel_bytes;
  };

  struct Finding {
    std::string kind;
    std::string place;
    std::string message;
  };

  struct VulkanDevice {
    std::string name;
    bool is_cpu = false;
  };

  std::string title;
  std::string mode;
  std::string scope;   // the kernel set and layers, or the masks
  soc::Config config;  // only the clock, the shires and the DRAM's rate are read
  uint64_t instructions = 0;
  std::optional<double> tokens_per_second;
  std::optional<bool> validated;
  std::optional<uint64_t> checked_launches;  // by --check
  soc::Counters counters;
  std::vector<Kernel> kernels;  // the costliest first
  std::optional<Profile> profile;
  std::vector<Finding> findings;
  std::vector<Finding> notes;
  std::optional<VulkanDevice> vulkan;
  std::vector<std::vector<std::string>> kernel_files;  // name, origin, compiler and hash
  std::vector<std::vector<std::string>> provenance;    // what, and which

  bool timed() const { return mode != "untimed"; }
  Kernel total() const;
};

// Throws std::invalid_argument, with the file, the place and the cause.
Summary read_summary(const workloads::JsonField& root);

}  // namespace etsim::sim
