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

// The defaults are the generic kernel set.
struct Optimisations {
  bool two_hart_norm = false;
  bool rope_cache_fusion = false;
  bool add_norm_fusion = false;
  bool norm_rope_fusion = false;
  bool get_rows_split = true;
  bool concat_split = true;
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
    OptimisationSwitch{"norm-rope-fusion", &Optimisations::norm_rope_fusion,
                       "RMS_NORM, MUL and ROPE in one launch, with the SET_ROWS that follows"},
    OptimisationSwitch{"get-rows-split", &Optimisations::get_rows_split,
                       "several harts share a row of GET_ROWS (on in generic too)"},
    OptimisationSwitch{"concat-split", &Optimisations::concat_split,
                       "harts share all of CONCAT's rows, not its matrices (on in generic too)"},
};

// "generic" has only the two splits on, and "fused" has every switch on.
std::optional<Optimisations> find_kernel_set(std::string_view name);

struct PlannedLaunch {
  kernels::Kernel kernel{};
  std::vector<size_t> nodes;    // indices into Graph::nodes, views left out; the last names the launch
  std::vector<size_t> written;  // those of them whose results reach memory, in order
  std::string fallback;         // why an optimisation that is switched on does not apply; else empty
};

// One node that has work, unfused, on its generic kernel.
PlannedLaunch launch_alone(const Graph& graph, size_t node);

std::vector<PlannedLaunch> plan(const Graph& graph, const Optimisations& optimisations);

}  // namespace etsim::runtime
