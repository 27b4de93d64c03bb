#include "sim/check/checker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/array.hpp>
#include <boost/json/value.hpp>
#include <cstdio>

#include "sim/text/text_table.hpp"

namespace etsim::sim::check {
namespace json = boost::json;
namespace {

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace

soc::LaunchObserver* Checker::launch_starts(const runtime::WatchedLaunch& launch) {
  current_ = std::make_unique<LaunchCheck>(launch, scratchpads_);
  return current_.get();
}

void Checker::launch_ended(const runtime::WatchedLaunch& launch, const runtime::LaunchReport& /*report*/) {
  ++launches_;
  if (!launch.timed) return;
  ++checked_launches_;
  const HazardList hazards = current_->finish();
  std::map<size_t, std::bitset<kHarts>> harts;  // of this launch, by finding
  for (const auto& [key, entry] : hazards.entries()) {
    Finding finding(entry, launch, current_->layout(),
                    code_maps_.try_emplace(launch.elf.name(), launch.elf).first->second);
    const auto same =
        std::ranges::find_if(findings_, [&](const Finding& f) { return f.is_same_mistake(finding); });
    const size_t index = same - findings_.begin();
    if (same == findings_.end()) {
      findings_.push_back(std::move(finding));
    } else if (!harts.contains(index)) {
      ++same->launches;
    }
    harts[index] |= entry.harts;
    findings_[index].harts = std::max(findings_[index].harts, harts[index].count());
  }
  peak_stack_bytes_ = std::max(peak_stack_bytes_, current_->peak_stack_bytes());
  current_.reset();
}

size_t Checker::errors() const {
  return std::ranges::count_if(findings_,
                               [](const Finding& finding) { return !is_note(finding.hazard.kind); });
}

void Checker::print() const {
  const std::string scope = checked_launches_ == launches_ ? ""
                                                           : fmt::format(" in the {} timed launches of {}",
                                                                         checked_launches_, launches_);
  fmt::print("Check:         {} and {}{}; the deepest stack took {} of {} bytes\n",
             counted(errors(), "finding"), counted(findings_.size() - errors(), "note"), scope,
             grouped(peak_stack_bytes_), grouped(soc::kStackBytes));
  std::fflush(stdout);
  for (const Finding& finding : findings_) fmt::print(stderr, "{}\n", describe(finding));
}

void Checker::add_to(json::object& result) const {
  json::array errors;
  json::array notes;
  for (const Finding& finding : findings_)
    (is_note(finding.hazard.kind) ? notes : errors).push_back(to_json(finding));
  // They come first, since a wrong result or a hang is usually their consequence.
  json::array& findings = result.at("findings").as_array();
  findings.insert(findings.begin(), errors.begin(), errors.end());
  result["notes"] = std::move(notes);
  result["coherence"] = checked_launches_ == launches_ ? "checked" : "checked in the timed launches";
  result["check"] = {{"launches", checked_launches_}, {"peak_stack_bytes", peak_stack_bytes_}};
}

}  // namespace etsim::sim::check
