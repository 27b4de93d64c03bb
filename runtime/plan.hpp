// The launches that run a graph: which nodes each covers, and with which kernel.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/catalogue.hpp"
#include "runtime/graph.hpp"

namespace etsim::runtime {

struct Optimisations {
  bool two_hart_norm = false;
  bool rope_cache_fusion = false;
  bool add_norm_fusion = false;
};

struct OptimisationSwitch {
  std::string_view name;
  bool Optimisations::*enabled;
  std::string_view meaning;
};

inline constexpr std::array kOptimisationSwitches{
    OptimisationSwitch{"two-hart-norm", &Optimisations::two_hart_norm,
                       "the two harts of a minion share the RMS norm of a single row"},
    OptimisationSwitch{"rope-cache-fusion", &Optimisations::rope_cache_fusion,
                       "ROPE, VIEW and SET_ROWS in one launch"},
    OptimisationSwitch{"add-norm-fusion", &Optimisations::add_norm_fusion,
                       "ADD, RMS_NORM and MUL in one launch"},
};

// "generic" has every switch off and "fused" has every switch on.
std::optional<Optimisations> find_kernel_set(std::string_view name);

struct PlannedLaunch {
  kernels::Kernel kernel{};
  std::vector<size_t> nodes;  // indices into Graph::nodes, views left out; the last names the launch
  std::string fallback;       // why an optimisation that is switched on does not apply; else empty
};

std::vector<PlannedLaunch> plan(const Graph& graph, const Optimisations& optimisations);

}  // namespace etsim::runtime
