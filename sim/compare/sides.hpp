// From what the user named to results: it reads, builds and simulates whatever that takes.
#pragma once

#include <string>
#include <vector>

#include "sim/compare/batch.hpp"

namespace etsim::sim {

struct Sides {
  Side base;
  Side head;
  std::vector<Side> steps;  // with --each: the commit that the stack starts from, then its own
  std::vector<std::string> notes;
};

Sides measure_sides(const Options& options);

}  // namespace etsim::sim
