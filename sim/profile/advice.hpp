// What limits each launch, and which edits could gain the most.
#pragma once

#include "runtime/launch/launch_record.hpp"
#include "sim/profile/profile.hpp"

namespace etsim::sim {

// Repeats the launch without its main limits, if it is worth the time.
std::map<Limiter, uint64_t> try_ideals(const CriticalPath& path, const runtime::LaunchReport& report,
                                       const soc::Config& config, const runtime::Repeat& repeat);

struct Guidance {
  // For each record, whether it was timed or is credited.
  struct Launch {
    std::string kernel;
    Limiter limiter = Limiter::issue;
    const LaunchProfile* profile = nullptr;  // its own or its kind's; null for one that was shortened
    double scale = 1;                        // of that one's cycles
    bool is_at_limit = false;
    std::map<Limiter, double> gains = {};  // at most
  };

  struct Advice {
    std::string kernel;  // empty for the cost of all launches
    Limiter limiter;
    uint64_t launches = 0;
    double cycles = 0;  // that they take
    double gain = 0;
    bool is_simulated = false;
    std::vector<std::string> places = {};  // source lines, or the kernels that could be fused
    std::string_view cure = {};
  };

  // `counts_launch_cost` is false for exec.
  Guidance(const Profile& profile, std::span<const runtime::LaunchRecord> records, bool counts_launch_cost);

  // On the critical paths of the whole run.
  std::map<uint64_t, double> critical_cycles(const std::string& kernel) const;

  double total_cycles = 0;
  std::vector<Launch> launches;
  std::vector<Advice> advice;    // the largest gain first
  std::vector<Advice> at_limit;  // kernels to leave alone
};

std::string to_text(const Guidance& guidance);
// Adds to the result's launches and its profile.
void add_guidance(boost::json::object& result, const Guidance& guidance, const Profile& profile);

}  // namespace etsim::sim
