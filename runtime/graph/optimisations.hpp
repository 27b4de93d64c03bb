// The kernel sets, and the switches that they are made of.
#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace etsim::runtime {

// The defaults are the generic kernel set.
struct Optimisations {
  bool two_hart_norm = false;
  bool rope_cache_fusion = false;
  bool add_norm_fusion = false;
  bool norm_rope_fusion = false;
  bool get_rows_split = true;
  bool concat_split = true;
  bool q8_dot = false;
  bool q8_split_k = false;
  bool product_add_fusion = false;
  bool gate_up_fusion = false;
  bool q8_engine = false;
  bool f16_registers = false;
  bool f16_engine = false;
  bool f32_engine = false;
  bool vector_cont = false;
  bool line_element_map = false;
  bool shire_norm = false;
  bool spread_rows = false;
  bool attention_fusion = false;
  bool one_launch = false;
  bool weight_prefetch = false;

  bool operator==(const Optimisations&) const = default;
};

struct OptimisationSwitch {
  std::string_view name;
  bool Optimisations::*enabled;
  std::string_view meaning;
};

std::span<const OptimisationSwitch> optimisation_switches();

// "generic", "fused" or "resident", then any number of "+SWITCH" and "+no-SWITCH".
std::optional<Optimisations> find_kernel_set(std::string_view name);

}  // namespace etsim::runtime
