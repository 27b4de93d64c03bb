// From what the user named to results: it reads, builds and simulates whatever that takes.
#pragma once

#include <boost/json/object.hpp>
#include <boost/json/value.hpp>
#include <optional>
#include <string>
#include <vector>

#include "sim/result/measurement.hpp"
#include "sim/options/batch_options.hpp"

namespace etsim::sim {

struct Side {
  boost::json::object identity;  // its `name`, and a revision's `commit` and the like
  // For each trace its result, then for each --run those of its programs.
  std::vector<std::vector<boost::json::value>> documents;
  std::vector<Measurement> results;    // of the documents
  std::optional<std::string> failure;  // why there are none; never so for the base or the head
};

struct Sides {
  Side base;
  Side head;
  std::vector<Side> steps;  // with --each: the commit that the stack starts from, then its own
  std::vector<std::string> notes;
};

Sides measure_sides(const CompareOptions& options);

}  // namespace etsim::sim
