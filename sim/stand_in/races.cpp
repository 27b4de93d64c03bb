#include "sim/stand_in/races.hpp"

namespace etsim::sim::stand_in {
namespace {

auto interval_of(const CardUse& use) {
  return boost::icl::interval<uint64_t>::right_open(use.range.begin, use.range.end);
}

}  // namespace

void Races::check(const Command& command, const CardUse& use, const LastUser& earlier,
                  bool earlier_changes) const {
  for (auto [part, end] = earlier.equal_range(interval_of(use)); part != end; ++part) {
    const Command& other = *part->second;
    if (other.is_complete || command.follows(other)) continue;
    const auto verb = [](bool changes) { return changes ? "writes" : "uses"; };
    const bool has_copy = command.kind != Command::launch || other.kind != Command::launch;
    return report_({.kind = has_copy ? "copy-race" : "launch-race",
                    .message = fmt::format(
                        "{} {} the card's memory, and nothing orders it after {}, which {} the same bytes",
                        command.call.text(), verb(use.changes), other.call.text(), verb(earlier_changes)),
                    .missing = other.stream == command.stream
                                   ? "a barrier on the later call, or a wait between the two"
                                   : "a wait between the two, since they are in different streams",
                    .address = fmt::format("{:#x}", std::max(use.range.begin, part->first.lower()))});
  }
}

void Races::add(const std::shared_ptr<Command>& command, std::span<const CardUse> uses) {
  for (const auto& [stream, last] : streams_) {
    if (stream == command->stream && command->barrier) continue;
    for (const CardUse& use : uses) {
      if (use.range.size() == 0) continue;
      check(*command, use, last[1], true);
      if (use.changes) check(*command, use, last[0], false);
    }
  }
  std::array<LastUser, 2>& last = streams_[command->stream];
  for (const CardUse& use : uses) last.at(use.changes ? 1 : 0).set({interval_of(use), command});
}

}  // namespace etsim::sim::stand_in
