#include "sim/instrument/instrument.hpp"

#include <algorithm>

#include "runtime/os/packing.hpp"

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

std::optional<std::string> Instruments::settings() const {
  std::string all;
  for (const auto& member : members_) {
    const std::optional<std::string> own = member->settings();
    if (!own) return std::nullopt;
    all += *own + ';';
  }
  return all;
}

std::string Instruments::take_notes() {
  std::vector<std::string> all(members_.size());
  std::ranges::transform(members_, all.begin(), &Instrument::take_notes);
  return runtime::pack(all);
}

void Instruments::recall(std::string notes) {
  std::vector<std::string> all;
  runtime::unpack(std::move(notes), all);
  for (size_t i = 0; i < members_.size(); ++i) members_[i]->recall(std::move(all.at(i)));
}

void Instruments::launch_ended(const runtime::WatchedLaunch& launch, const runtime::LaunchReport& report) {
  for (const auto& member : members_) member->launch_ended(launch, report);
}

bool Instruments::insists_on(const runtime::WatchedLaunch& launch) const {
  return std::ranges::any_of(members_, [&](const auto& member) { return member->insists_on(launch); });
}

bool Instruments::needs_work() const { return std::ranges::any_of(members_, &Instrument::needs_work); }

bool Instruments::wants_repeats() const { return std::ranges::any_of(members_, &Instrument::wants_repeats); }

void Instruments::reconsider(const runtime::WatchedLaunch& launch, const runtime::LaunchReport& report,
                             const runtime::Repeat& repeat) {
  for (const auto& member : members_) member->reconsider(launch, report, repeat);
}

void Instruments::print_causes() const {
  for (const auto& member : members_) member->print_causes();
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

}  // namespace etsim::sim
