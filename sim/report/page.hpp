// The report: one HTML page with no script and nothing to fetch.
#pragma once

#include <string>
#include <vector>

#include "sim/profile/memory_use.hpp"
#include "sim/report/chip_use.hpp"
#include "sim/report/html.hpp"

namespace etsim::sim {

// Of what run or exec wrote. Throws std::invalid_argument, with the file, the place and the cause.
Html report_page(const workloads::JsonField& root, const std::string& file);

Html mesh_picture(const ChipUse::Profile& profile);

struct RooflinePoint {
  std::string label;
  Roofline roofline;
};

// There must be a point, and each needs operations, DRAM bytes and cycles, since the axes are logarithmic.
Html roofline_picture(const std::vector<RooflinePoint>& points);

// "12.3 MB"
std::string bytes_text(double bytes);

}  // namespace etsim::sim
