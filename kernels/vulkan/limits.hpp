// Fits a job to a device: the variants that suit it, and the tiles that it is cut into.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/vulkan/job.hpp"
#include "kernels/vulkan/variant.hpp"

namespace etsim::kernels::vulkan {

struct Limits {
  bool is_cpu = false;
  uint32_t subgroup_size = 0;
  uint32_t widest = 0;        // workgroup; a power of two
  uint32_t grid_width = 0;    // in workgroups
  uint32_t grid_height = 0;   // likewise
  uint64_t window_bytes = 0;  // of one operand in one pass
};

// Throws BeyondLimits if no variant can loop over a row.
Variant default_variant(const Job& job, const Limits& limits);

// What a search should try beside the default: at most 12.
std::vector<Variant> other_variants(const Job& job, const Limits& limits);

uint64_t workgroups(const Box& tile, const Variant& variant);

// Each tile fits the grid, and each operand's part of it one binding. Throws BeyondLimits if one item does
// not.
std::vector<Box> cut_into_tiles(const Job& job, const Variant& variant, const Limits& limits);

}  // namespace etsim::kernels::vulkan
