// The report: one HTML page with no script and nothing to fetch.
#pragma once

#include <string>
#include <vector>

#include "sim/profile/memory_use.hpp"
#include "sim/report/html.hpp"
#include "sim/report/summary.hpp"

namespace etsim::sim {

Html report_page(const Summary& summary);

Html mesh_picture(const Summary::Profile& profile);

struct RooflinePoint {
  std::string label;
  Roofline roofline;
};

// There must be a point, and each needs operations, DRAM bytes and cycles, since the axes are logarithmic.
Html roofline_picture(const std::vector<RooflinePoint>& points);

// "12.3 MB"
std::string bytes_text(double bytes);

}  // namespace etsim::sim
