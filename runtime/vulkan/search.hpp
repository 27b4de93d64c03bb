// Looks for a job's fastest variant among those that give the right result.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "kernels/vulkan/job.hpp"
#include "kernels/vulkan/variant.hpp"

namespace etsim::runtime::vulkan {

struct Search {
  kernels::vulkan::Variant fastest;
  std::vector<kernels::vulkan::Variant> rejected;
};

// Runs the job, and returns the seconds.
using RunVariant = std::function<double(const kernels::vulkan::Variant&)>;

// A candidate counts only if, on the job's own operands, each of its runs agrees with `usual` a hundred times
// more closely in NMSE than the host's check demands. Each runs at most three times. Memory is left as it
// was.
Search search(const kernels::vulkan::Job& job, const kernels::vulkan::Variant& usual,
              std::span<const kernels::vulkan::Variant> candidates, const RunVariant& run);

}  // namespace etsim::runtime::vulkan
