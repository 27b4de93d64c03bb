// A comparison for people.
#pragma once

#include <cstddef>

#include "sim/text/document.hpp"
#include "workloads/input/json_input.hpp"

namespace etsim::sim {

// The tables of kernels and nodes show up to `most_rows` of those that moved. Throws std::invalid_argument
// with the file, the place and the cause.
Document present_comparison(const workloads::JsonField& root, size_t most_rows);

}  // namespace etsim::sim
