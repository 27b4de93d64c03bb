// What a program has run so far, as a result file and as a summary.
#pragma once

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/launch/launch_watcher.hpp"
#include "sim/result/launch_summary.hpp"

namespace etsim::sim::stand_in {

class Ledger {
 public:
  struct Launch {
    std::string_view kernel;  // its ELF outlives the ledger's use
    LaunchCost cost;
    double joules = 0;
  };

  Ledger(const soc::Config& config, const EnergyModel& energy, bool timed)
      : config_(config), energy_(energy), timed_(timed) {}

  static std::string launch_name(std::string_view kernel, size_t index);

  // Both print their findings at once: the program may ignore the error, or abort on it.
  void add_launch(const runtime::WatchedLaunch& launch, const runtime::LaunchReport& report);
  void add_refusal(std::string_view kind, const std::string& message);
  void add_read_back(uint64_t bytes);
  void add_missing_waits(size_t copies);

  bool has_findings() const { return !findings_.empty() || missing_wait_; }
  size_t entries() const { return launches_.size() + findings_.size(); }
  bool is_empty() const { return launches_.empty() && !has_findings(); }

  const std::vector<Launch>& launches() const { return launches_; }
  boost::json::object to_json(std::string_view program) const;
  std::string summary() const;

 private:
  // The launches from one read-back to the next: for llama.cpp, one batch or one token.
  struct Pass {
    uint64_t first_launch = 0;
    uint64_t launches = 0;
    uint64_t bytes_read_back = 0;
    LaunchCost cost;
  };

  void add_cost(boost::json::object& fields, const LaunchCost& cost) const;
  std::string pass_table() const;

  soc::Config config_;
  EnergyModel energy_;
  bool timed_;
  std::vector<Launch> launches_;
  std::vector<Pass> passes_;
  LaunchCost total_;
  soc::Counters counters_;
  boost::json::array findings_;
  std::optional<boost::json::object> missing_wait_;  // as with the checker's, no launch has failed by it
};

}  // namespace etsim::sim::stand_in
