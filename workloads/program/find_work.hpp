// Works out from a program's arguments what its launch computes, for kernels that etsim has never heard of
// too.
#pragma once

#include <functional>

#include "runtime/launch/work.hpp"

namespace etsim::workloads {

struct LaunchClues {
  std::string_view kernel;
  std::span<const std::byte> arguments;
  std::function<bool(const runtime::Operand&)> is_in_memory;      // an earlier launch has left it there
  std::function<bool(const runtime::Operand&)> has_changed = {};  // known only after the launch
};

runtime::Work find_work(runtime::Device& device, const LaunchClues& clues);

}  // namespace etsim::workloads
