// Where the cycles of a command's timed launches went, and its three presentations.
#pragma once

#include <boost/json/object.hpp>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "sim/profile/observed_launch.hpp"
#include "sim/profile/recorder.hpp"
#include "soc/config.hpp"

namespace etsim::sim {

// A sum over some launches.
struct Usage {
  uint64_t launches = 0;
  uint64_t cycles = 0;
  uint64_t busy_shire_cycles = 0;
  CauseCycles causes;  // of the chosen harts
  soc::Counters counters;

  // Shires without a running hart, on average over the cycles.
  double idle_shires(const soc::Config& config) const {
    return config.chip.shires - fraction(busy_shire_cycles, cycles);
  }
  Usage& operator+=(const Usage& other);
};

// A chain of inlined functions, from the real one inwards. In a map, callers come before what they call.
using FunctionPath = std::vector<std::string>;

struct KernelProfile {
  std::shared_ptr<const runtime::CodeMap> code;
  Usage usage;
  std::map<uint64_t, CauseCycles> instructions;
  // The middle of its longest launch.
  uint64_t longest_cycles = 0;
  uint64_t loads_from = 0;
  std::vector<Load> loads;

  std::map<FunctionPath, CauseCycles> functions() const;  // each with all that is inlined into it
  std::map<std::string, CauseCycles> lines() const;
};

struct LaunchProfile {
  std::string name;
  std::string kernel;
  Usage usage;
  CriticalPath path = {};
  std::map<Limiter, double> simulated_gains = {};
};

struct Profile {
  soc::Config config;
  HartChoice choice;
  uint64_t untimed_launches = 0;
  Usage usage;
  std::vector<LaunchProfile> launches;
  std::map<std::string, KernelProfile> kernels;
  std::map<unsigned, CauseCycles> harts;
  std::array<uint64_t, kShiresWithMaster> busy_cycles{};
  Traffic traffic;

  void add(const ObservedLaunch& launch, bool continues);
};

std::string to_text(const Profile& profile);
std::string to_callgrind(const Profile& profile);
boost::json::object to_json(const Profile& profile);

// Leaves out the causes that have no cycles.
boost::json::object to_json(const CauseCycles& causes);

}  // namespace etsim::sim
