// Which launches of two runs do the same work.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "sim/result/result.hpp"

namespace etsim::sim {

struct Pairing {
  std::vector<size_t> base;  // indices of launches; at most one side has several
  std::vector<size_t> head;

  // "kept", "added", "removed", "fused" or "split"
  std::string_view status() const;
};

// Every launch is in exactly one pairing. A launch bears the name of the last node that it computes, so
// launches that vanish directly before one whose kernel has changed have been fused into it.
std::vector<Pairing> align(const std::vector<Result::Launch>& base, const std::vector<Result::Launch>& head);

}  // namespace etsim::sim
