// Whether two builds of a program computed the same. It needs no reference kernel.
#pragma once

#include <set>

#include "sim/result/result.hpp"

namespace etsim::sim {

struct Agreement {
  std::optional<Finding> wrong;     // the first value that differs, although the inputs did not
  std::optional<Finding> unproven;  // why the values cannot be compared
  std::optional<std::string> different_input;
  std::set<size_t> confirmed;  // the head's launches whose results are the base's
  size_t read_back_up_to = 0;  // so many of them came before a read-back that is the base's
};

// Empty unless both have values, and neither is wrong by itself.
const Agreement& agreement_of(const Result& base, const Result& head, bool allow_lower_precision);

// How many of the head's launches have each kind of evidence as their strongest.
boost::json::object count_evidence(const Result& head, const Agreement& agreement);

// If the head has left to the CPU what the base did on the card. The CPU's time is not simulated.
std::optional<Finding> work_off_the_card(const Result& base, const Result& head, const Agreement& agreement);

}  // namespace etsim::sim
