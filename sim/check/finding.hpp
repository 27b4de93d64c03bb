// A hazard in a person's terms: source lines, and a tensor or symbol in place of an address.
#pragma once

#include <boost/json/object.hpp>
#include <optional>
#include <string>

#include "sim/check/hazard.hpp"
#include "sim/check/memory_layout.hpp"
#include "runtime/code_map.hpp"

namespace etsim::sim::check {

struct Party {
  unsigned hart = 0;
  uint64_t pc = 0;  // as linked
  std::optional<std::string> source;
  std::string function;  // the innermost, inlined or not
};

struct Finding {
  Finding(const HazardList::Entry& entry, const runtime::WatchedLaunch& launch, const MemoryLayout& layout,
          const CodeMap& code);

  bool is_same_mistake(const Finding& finding) const;

  Hazard hazard;
  size_t harts;
  Party party;
  std::optional<Party> other;
  std::optional<Place> place;
  std::string kernel;  // this and the next are empty for a kernel that runs alone
  std::string launch;  // the first
  unsigned launches = 1;
};

std::string describe(const Finding& finding);
boost::json::object to_json(const Finding& finding);

}  // namespace etsim::sim::check
