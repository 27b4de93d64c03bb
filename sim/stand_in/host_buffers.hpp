// The program's side of the copies under way. The card may use a buffer until the wait that covers its copy,
// so a source must stay as it is until then, and a read-back's bytes arrive only then.
#pragma once

#include <boost/icl/interval_map.hpp>
#include <map>

#include "sim/stand_in/command.hpp"

namespace etsim::sim::stand_in {

class HostBuffers {
 public:
  explicit HostBuffers(ReportFinding report) : report_(std::move(report)) {}

  void add(const std::shared_ptr<Command>& copy);
  void complete(const Commands& commands, const Call& wait);
  void report_unawaited() const;

 private:
  // False if the program has changed or freed one. Its bytes then stay away.
  bool check_unchanged(Command& copy, const Call& later) const;

  ReportFinding report_;
  boost::icl::interval_map<uint64_t, std::shared_ptr<Command>> last_users_;
  std::map<uint64_t, std::shared_ptr<Command>> read_backs_;  // by number
};

}  // namespace etsim::sim::stand_in
