// Comma-separated values as RFC 4180 has them, but with Unix line ends.
#pragma once

#include <boost/json/array.hpp>
#include <string>

namespace etsim::sim {

// A null is an empty cell. Text that a spreadsheet would run as a formula gets an apostrophe in front.
std::string csv_line(const boost::json::array& cells);

}  // namespace etsim::sim
