// What a sampled run has timed, and how far its cycles may be out.
#pragma once

#include <boost/json/object.hpp>
#include <span>

#include "runtime/launch/launch_record.hpp"

namespace etsim::sim {

struct Sampling {
  explicit Sampling(std::span<const runtime::LaunchRecord> launches);

  std::string describe() const;
  boost::json::object to_json() const;

  bool by_phase = false;  // then these count phases
  uint64_t all = 0;
  uint64_t kinds = 0;
  uint64_t timed = 0;
  uint64_t shortened = 0;
  uint64_t cycles = 0;  // with the launches' own
  uint64_t error_cycles = 0;
};

}  // namespace etsim::sim
