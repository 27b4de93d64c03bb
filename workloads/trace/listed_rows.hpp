// The runtime checks row indices before each launch. Those that a trace spells out can be refused at once.
#pragma once

#include "workloads/trace/trace.hpp"

namespace etsim::workloads {

// Throws std::invalid_argument, naming the node, if an input lists a row that its table lacks.
void check_listed_rows(const Trace& trace);

}  // namespace etsim::workloads
