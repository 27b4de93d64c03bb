// Finds commands that use the same bytes of the card in no order, where at least one changes them.
#pragma once

#include <boost/icl/interval_map.hpp>

#include "sim/stand_in/command.hpp"

namespace etsim::sim::stand_in {

struct CardUse {
  soc::AddressRange range;
  bool changes = false;
};

class Races {
 public:
  explicit Races(ReportFinding report) : report_(std::move(report)) {}

  void add(const std::shared_ptr<Command>& command, std::span<const CardUse> uses);
  void forget(rt::StreamId stream) { streams_.erase(stream); }  // when none of its commands is under way

 private:
  using LastUser = boost::icl::interval_map<uint64_t, std::shared_ptr<Command>>;

  void check(const Command& command, const CardUse& use, const LastUser& earlier, bool earlier_changes) const;

  ReportFinding report_;
  std::map<rt::StreamId, std::array<LastUser, 2>> streams_;  // readers and writers
};

}  // namespace etsim::sim::stand_in
