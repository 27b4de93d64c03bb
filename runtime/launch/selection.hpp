// --only: the launches that a pattern takes out of a run.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace etsim::runtime {

struct LaunchName {
  std::string name;
  std::string kernel;
};

// Its name, its kernel or KERNEL#INDEX, as in a shell.
bool matches(const LaunchName& launch, size_t index, const std::string& pattern);

// For each launch up to the last that matches: whether it does.
// Throws std::invalid_argument, with examples, if none does.
std::vector<bool> select_launches(std::span<const LaunchName> launches, const std::string& pattern);

}  // namespace etsim::runtime
