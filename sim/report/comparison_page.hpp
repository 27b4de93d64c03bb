// A comparison as one HTML page, with a bar for each change.
#pragma once

#include "sim/report/html.hpp"
#include "sim/text/document.hpp"

namespace etsim::sim {

Html comparison_page(const Document& document);

}  // namespace etsim::sim
