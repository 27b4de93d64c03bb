// Something that watches a command's launches and adds to its result: a checker, a profile, a timeline.
#pragma once

#include <boost/json/object.hpp>
#include <memory>
#include <vector>

#include "runtime/launch/launch_watcher.hpp"
#include "sim/instrument/observer_fan_out.hpp"

namespace etsim::sim {

class Instrument : public runtime::LaunchWatcher {
 public:
  // Before any report of a failure, which may be their consequence. It prints none twice.
  virtual void print_causes() const {}
  // The rest are called in this order, after the command's own report.
  virtual void print() const {}
  // `result` already holds the command's own fields, and those of the instruments before this one.
  virtual void add_to(boost::json::object& /*result*/) const {}
  virtual void write_files() const {}
  virtual bool found_errors() const { return false; }
};

// Any number of instruments as one.
class Instruments final : public Instrument {
 public:
  void add(std::unique_ptr<Instrument> member) { members_.push_back(std::move(member)); }

  soc::LaunchObserver* launch_starts(const runtime::WatchedLaunch& launch) override;
  std::optional<std::string> settings() const override;
  bool insists_on(const runtime::WatchedLaunch& launch) const override;
  bool needs_work() const override;
  bool wants_repeats() const override;
  void reconsider(const runtime::WatchedLaunch& launch, const runtime::LaunchReport& report,
                  const runtime::Repeat& repeat) override;
  std::string take_notes() override;
  void recall(std::string notes) override;
  void launch_ended(const runtime::WatchedLaunch& launch, const runtime::LaunchReport& report) override;
  void print_causes() const override;
  void print() const override;
  void add_to(boost::json::object& result) const override;
  void write_files() const override;
  bool found_errors() const override;

 private:
  std::vector<std::unique_ptr<Instrument>> members_;
  std::unique_ptr<soc::LaunchObserver> fan_out_;
};

}  // namespace etsim::sim
