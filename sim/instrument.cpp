#include "sim/instrument.hpp"

#include <algorithm>

#include "sim/check/checker.hpp"
#include "sim/options.hpp"
#include "sim/profile/instruments.hpp"

namespace etsim::sim {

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
  if (options.check) members.insert(members.begin(), std::make_unique<check::Checker>());
  return Instruments(std::move(members));
}

}  // namespace etsim::sim
