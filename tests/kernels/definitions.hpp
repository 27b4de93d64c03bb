// What each operation means, element by element in double precision.
#pragma once

#include <cstdint>
#include <vector>

#include "tests/support/graph_builder.hpp"

namespace etsim::test {

// A denormal counts as zero.
double value_of_half(uint16_t half);

std::vector<double> values_of(const GraphBuilder& builder, runtime::TensorId id);

// What the graph's first node should leave in its result.
std::vector<double> defined_result(const GraphBuilder& builder);

}  // namespace etsim::test
