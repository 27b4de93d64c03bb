#include "sim/check/finding.hpp"

#include <fmt/core.h>

#include <boost/json/value.hpp>
#include <cstdlib>

namespace etsim::sim::check {
namespace json = boost::json;
namespace {

Party party_of(soc::Site site, const runtime::WatchedLaunch& launch, const CodeMap& code) {
  const uint64_t pc = launch.kernel.link_address(site.pc);
  return {site.hart, pc, launch.elf.source_line(pc), code.at(pc).functions.back()};
}

std::string position(const Party& party) {
  return fmt::format("at {:#x}{}", party.pc, party.source ? fmt::format(" ({})", *party.source) : "");
}

// Everything but the first hart and its instruction, as in a finding of the chip's.
std::string message(const Finding& finding, std::string_view separator) {
  std::string text = finding.hazard.what;
  if (const std::optional<Place>& place = finding.place) {
    text += fmt::format("{}where: {} {} {}", separator, place->name, place->offset < 0 ? '-' : '+',
                        std::abs(place->offset));
  }
  if (const std::optional<Party>& other = finding.other) {
    text +=
        fmt::format("{}{} hart {} {}", separator, finding.hazard.other_role, other->hart, position(*other));
  }
  return fmt::format("{}{}{}: {}", text, separator, is_note(finding.hazard.kind) ? "advice" : "missing",
                     finding.hazard.missing);
}

json::object party_json(const Party& party) {
  json::object fields{{"hart", party.hart}, {"pc", fmt::format("{:#x}", party.pc)}};
  if (party.source) fields["source"] = *party.source;
  fields["function"] = party.function;
  return fields;
}

}  // namespace

Finding::Finding(const HazardList::Entry& entry, const runtime::WatchedLaunch& launch,
                 const MemoryLayout& layout, const CodeMap& code)
    : hazard(entry.hazard), harts(entry.harts.count()), party(party_of(hazard.site, launch, code)) {
  if (hazard.other) other = party_of(*hazard.other, launch, code);
  if (hazard.address) place = layout.place_of(*hazard.address);
  if (!launch.tensors.empty() || launch.name != launch.kernel_name) {
    kernel = launch.kernel_name;
    this->launch = launch.name;
  }
}

// By source line where there is one, so that an unrolled loop makes one finding.
bool Finding::is_same_mistake(const Finding& finding) const {
  const auto same = [](const Party& a, const Party& b) {
    return a.source ? a.source == b.source : a.pc == b.pc;
  };
  return hazard.kind == finding.hazard.kind && kernel == finding.kernel && same(party, finding.party) &&
         (other && finding.other ? same(*other, *finding.other) : !other && !finding.other);
}

std::string describe(const Finding& finding) {
  constexpr std::string_view kNextLine = "\n    ";
  const Kind kind = finding.hazard.kind;
  std::string text =
      fmt::format("{}{}: hart {}", is_note(kind) ? "note: " : "", name_of(kind), finding.party.hart);
  if (finding.harts > 1) text += fmt::format(" and {} more", finding.harts - 1);
  text += fmt::format(" {}: {}", position(finding.party), message(finding, kNextLine));
  if (!finding.kernel.empty()) {
    text += fmt::format("{}in kernel {}, node '{}'", kNextLine, finding.kernel, finding.launch);
    if (finding.launches > 1) text += fmt::format(" and {} more", finding.launches - 1);
  }
  return text;
}

json::object to_json(const Finding& finding) {
  json::object fields{{"kind", name_of(finding.hazard.kind)}, {"message", message(finding, "; ")}};
  const json::object party = party_json(finding.party);
  fields.insert(party.begin(), party.end());
  fields["harts"] = finding.harts;
  if (finding.other) fields["other"] = party_json(*finding.other);
  if (finding.place && finding.hazard.address) {
    fields.insert({{"address", fmt::format("{:#x}", *finding.hazard.address)},
                   {"place", finding.place->name},
                   {"offset", finding.place->offset}});
  }
  fields["missing"] = finding.hazard.missing;
  if (!finding.kernel.empty())
    fields.insert({{"launch", finding.launch}, {"kernel", finding.kernel}, {"launches", finding.launches}});
  return fields;
}

}  // namespace etsim::sim::check
