// The mesh's links by their two ends, which is how results name them.
#pragma once

#include <cstdint>
#include <vector>

#include "sim/profile/recording.hpp"

namespace etsim::sim {

struct MeshPoint {
  int x = 0;
  int y = 0;
};

struct LinkLoad {
  MeshPoint from;
  MeshPoint to;
  uint64_t bytes = 0;
};

inline std::vector<LinkLoad> used_links(const Traffic& traffic) {
  std::vector<LinkLoad> links;
  for (int y = 0; y < soc::mesh_map::kRows; ++y) {
    for (int x = 0; x < soc::mesh_map::kColumns; ++x) {
      for (const MeshPoint step : {MeshPoint{1, 0}, {-1, 0}, {0, 1}, {0, -1}}) {
        const uint64_t bytes =
            traffic.links[soc::mesh_map::link_from(x, y, step.x != 0, step.x + step.y > 0)];
        if (bytes != 0) links.push_back({{x, y}, {x + step.x, y + step.y}, bytes});
      }
    }
  }
  return links;
}

}  // namespace etsim::sim
