#include "sim/check/checker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/json/array.hpp>
#include <boost/json/value.hpp>
#include <cereal/types/bitset.hpp>
#include <cstdio>

#include "runtime/os/packing.hpp"
#include "sim/text/text_table.hpp"

namespace etsim::soc {

void serialize(auto& archive, Site& site) { archive(site.pc, site.hart); }

}  // namespace etsim::soc

namespace etsim::sim::check {
namespace json = boost::json;

void serialize(auto& archive, HazardList::Entry& entry) {
  Hazard& hazard = entry.hazard;
  archive(hazard.kind, hazard.site, hazard.address, hazard.what, hazard.missing, hazard.other,
          hazard.other_role, entry.harts);
}

namespace {

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace

Finding finding_of(const HazardList::Entry& entry, const runtime::WatchedLaunch& launch,
                   const MemoryLayout& layout, const runtime::CodeMap& code) {
  const auto party_of = [&](soc::Site site) {
    return party_at(site.hart, launch.kernel.link_address(site.pc), code);
  };
  const Hazard& hazard = entry.hazard;
  Finding finding{.kind = std::string(name_of(hazard.kind)),
                  .message = hazard.what,
                  .party = party_of(hazard.site),
                  .harts = entry.harts.count(),
                  .missing = hazard.missing,
                  .is_note = is_note(hazard.kind)};
  if (hazard.address) {
    const Place place = layout.place_of(*hazard.address);
    finding.address = fmt::format("{:#x}", *hazard.address);
    finding.place = place.name;
    finding.offset = place.offset;
    finding.message +=
        fmt::format("\nwhere: {} {} {}", place.name, place.offset < 0 ? '-' : '+', std::abs(place.offset));
  }
  if (hazard.other) {
    const Finding::Party& other = finding.other.emplace(party_of(*hazard.other));
    finding.message += fmt::format("\n{} hart {} {}", hazard.other_role, other.hart, other.position());
  }
  finding.message += fmt::format("\n{}: {}", finding.is_note ? "advice" : "missing", hazard.missing);
  if (!launch.operands.empty() || launch.name != launch.kernel_name) {
    finding.kernel = launch.kernel_name;
    finding.launch = launch.name;
    finding.launches = 1;
  }
  return finding;
}

namespace {

// By source line where there is one, so that an unrolled loop makes one finding.
bool is_same_mistake(const Finding& a, const Finding& b) {
  const auto line = [](const std::optional<Finding::Party>& party) {
    return !party ? "" : party->source.empty() ? party->pc : party->lines();
  };
  return a.kind == b.kind && a.is_note == b.is_note && a.kernel == b.kernel &&
         line(a.party) == line(b.party) && line(a.other) == line(b.other);
}

}  // namespace

soc::LaunchObserver* Checker::launch_starts(const runtime::WatchedLaunch& launch) {
  if (launch.used_scratchpads) scratchpads_.clear();
  current_ = std::make_unique<LaunchCheck>(launch, scratchpads_);
  return current_.get();
}

void Checker::finish_observing() {
  if (current_ == nullptr) return;
  const HazardList hazards = current_->finish();
  hazards_.clear();
  for (const auto& [key, entry] : hazards.entries()) hazards_.push_back(entry);
  stack_bytes_ = current_->peak_stack_bytes();
  current_.reset();
}

std::string Checker::take_notes() {
  finish_observing();
  return runtime::pack(hazards_, stack_bytes_);
}

void Checker::recall(std::string notes) { runtime::unpack(std::move(notes), hazards_, stack_bytes_); }

void Checker::launch_ended(const runtime::WatchedLaunch& launch, const runtime::LaunchReport& /*report*/) {
  launches_ += launch.continues ? 0 : 1;
  has_gaps_ |= !launch.timed;
  if (!launch.timed) return;
  checked_launches_ = std::min(checked_launches_ + 1, launches_);
  finish_observing();
  const MemoryLayout layout(launch);
  std::map<size_t, std::bitset<kHarts>> harts;  // of this launch, by finding
  for (const HazardList::Entry& entry : hazards_) {
    Finding finding = finding_of(entry, launch, layout,
                                 code_maps_.try_emplace(launch.elf.name(), launch.elf).first->second);
    const auto same =
        std::ranges::find_if(findings_, [&](const Finding& f) { return is_same_mistake(f, finding); });
    const size_t index = same - findings_.begin();
    if (same == findings_.end()) {
      findings_.push_back(std::move(finding));
    } else if (!harts.contains(index)) {
      ++same->launches;
    }
    harts[index] |= entry.harts;
    findings_[index].harts = std::max(findings_[index].harts, harts[index].count());
  }
  if (stack_bytes_ < peak_stack_bytes_) return;
  peak_stack_bytes_ = stack_bytes_;
  stack_room_ = launch.stacks.bytes;
}

size_t Checker::errors() const { return std::ranges::count_if(findings_, std::not_fn(&Finding::is_note)); }

void Checker::print() const {
  const std::string scope = !has_gaps_                       ? ""
                            : checked_launches_ == launches_ ? " in the timed phases"
                                                             : fmt::format(" in the {} timed launches of {}",
                                                                           checked_launches_, launches_);
  fmt::print("Check:         {} and {}{}; the deepest stack took {} of {} bytes\n",
             counted(errors(), "finding"), counted(findings_.size() - errors(), "note"), scope,
             grouped(peak_stack_bytes_), grouped(stack_room_));
  std::fflush(stdout);
  for (const Finding& finding : findings_) {
    if (finding.is_note) fmt::print(stderr, "{}\n", describe(finding));
  }
}

void Checker::print_causes() const {
  std::fflush(stdout);
  for (; printed_ < findings_.size(); ++printed_) {
    if (!findings_[printed_].is_note) fmt::print(stderr, "{}\n", describe(findings_[printed_]));
  }
}

void Checker::add_to(json::object& result) const {
  json::array errors;
  json::array notes;
  for (const Finding& finding : findings_) (finding.is_note ? notes : errors).push_back(to_json(finding));
  // They come first, since a wrong result or a hang is usually their consequence.
  json::array& findings = result.at("findings").as_array();
  findings.insert(findings.begin(), errors.begin(), errors.end());
  result["notes"] = std::move(notes);
  result["coherence"] = has_gaps_ ? "checked in the timed launches" : "checked";
  result["check"] = {{"launches", checked_launches_}, {"peak_stack_bytes", peak_stack_bytes_}};
}

}  // namespace etsim::sim::check
