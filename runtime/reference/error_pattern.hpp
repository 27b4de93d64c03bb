// Where a result's wrong elements lie. The pattern usually names the mistake: a tail, a lane, one hart's
// rows.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace etsim::runtime {

// "32 of 8192 elements are wrong: the tail, elements 8160 to 8191". At least one must be.
std::string describe_pattern(const std::vector<bool>& wrong, size_t row_length);

}  // namespace etsim::runtime
