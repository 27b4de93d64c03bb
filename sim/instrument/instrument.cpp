#include "sim/instrument/instrument.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/value.hpp>

#include "sim/check/checker.hpp"
#include "sim/options/options.hpp"
#include "sim/profile/instruments.hpp"

namespace etsim::sim {
namespace {

// Takes the checker's place, so that no verdict is silent about its absence.
class NoChecker final : public Instrument {
 public:
  explicit NoChecker(bool untimed) : untimed_(untimed) {}

  soc::LaunchObserver* launch_starts(const runtime::WatchedLaunch& /*launch*/) override { return nullptr; }
  void launch_ended(const runtime::WatchedLaunch& /*launch*/,
                    const runtime::LaunchReport& /*report*/) override {}
  void print() const override {
    fmt::print("Coherence:     not checked; {}\n",
               untimed_ ? "an untimed run has no caches, so it hides a missing flush or evict"
                        : "that takes --check, or ETSIM_CHECK=1 for a program");
  }
  void add_to(boost::json::object& result) const override { result["coherence"] = "not checked"; }

 private:
  bool untimed_;
};

}  // namespace

soc::LaunchObserver* Instruments::launch_starts(const runtime::WatchedLaunch& launch) {
  std::vector<soc::LaunchObserver*> observers;
  for (const auto& member : members_) {
    if (soc::LaunchObserver* observer = member->launch_starts(launch)) observers.push_back(observer);
  }
  if (observers.size() <= 1) return observers.empty() ? nullptr : observers.front();
  fan_out_ = fan_out(std::move(observers));
  return fan_out_.get();
}

void Instruments::launch_ended(const runtime::WatchedLaunch& launch, const runtime::LaunchReport& report) {
  for (const auto& member : members_) member->launch_ended(launch, report);
}

void Instruments::print() const {
  for (const auto& member : members_) member->print();
}

void Instruments::add_to(boost::json::object& result) const {
  for (const auto& member : members_) member->add_to(result);
}

void Instruments::write_files() const {
  for (const auto& member : members_) member->write_files();
}

bool Instruments::found_errors() const {
  return std::ranges::any_of(members_, [](const auto& member) { return member->found_errors(); });
}

Instruments make_instruments(const SimulationOptions& options, const soc::Config& config) {
  InstrumentList members = make_profile_instruments(options, config);
  if (options.check) {
    members.insert(members.begin(), std::make_unique<check::Checker>());
  } else {
    members.insert(members.begin(), std::make_unique<NoChecker>(options.untimed));
  }
  return Instruments(std::move(members));
}

}  // namespace etsim::sim
