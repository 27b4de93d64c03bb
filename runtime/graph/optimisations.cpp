#include "runtime/graph/optimisations.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/split.hpp>
#include <string>
#include <vector>

namespace etsim::runtime {
namespace {

using O = Optimisations;

constexpr auto kSwitches = std::to_array<OptimisationSwitch>({
    {"two-hart-norm", &O::two_hart_norm, "the two harts of a minion share the RMS norm of a single row"},
    {"rope-cache-fusion", &O::rope_cache_fusion, "ROPE, VIEW and SET_ROWS in one launch"},
    {"add-norm-fusion", &O::add_norm_fusion, "ADD, RMS_NORM and MUL in one launch"},
    {"norm-rope-fusion", &O::norm_rope_fusion,
     "RMS_NORM, MUL and ROPE in one launch, with the SET_ROWS that follows"},
    {"get-rows-split", &O::get_rows_split, "several harts share a row of GET_ROWS (on in generic too)"},
    {"concat-split", &O::concat_split,
     "harts share all of CONCAT's rows, not its matrices (on in generic too)"},
    {"q8-dot", &O::q8_dot, "quantised products of few columns stream their weights in DRAM's order"},
    {"q8-split-k", &O::q8_split_k, "with q8-dot, several harts share each row of a short matrix"},
    {"product-add-fusion", &O::product_add_fusion, "with q8-dot, MUL_MAT and ADD in one launch"},
    {"gate-up-fusion", &O::gate_up_fusion, "with q8-dot, two MUL_MATs and their GLU in one launch"},
    {"q8-engine", &O::q8_engine, "quantised products of many columns run on the matrix engine"},
    {"f16-registers", &O::f16_registers, "F16 products keep a tile of sums in registers, on all shires"},
    {"f16-engine", &O::f16_engine, "F16 products of many columns run on the matrix engine"},
    {"f32-engine", &O::f32_engine, "F32 products of many columns run on the matrix engine, double-buffered"},
    {"vector-cont", &O::vector_cont, "an F32 CONT moves whole vectors and cache lines"},
    {"line-element-map", &O::line_element_map, "ADD, SUB and MUL are shared out by cache lines"},
    {"shire-norm", &O::shire_norm, "a shire's harts share the RMS norm of a row"},
    {"spread-rows", &O::spread_rows, "more harts share the rows of the other small operations"},
    {"attention-fusion", &O::attention_fusion, "attention's products, SOFT_MAX and CONT in one launch"},
    {"one-launch", &O::one_launch, "the whole graph in one launch (on only in resident)"},
    {"weight-prefetch", &O::weight_prefetch,
     "with one-launch, the next weights stream in meanwhile (on only in resident)"},
});
static_assert(kSwitches.size() == sizeof(Optimisations), "a switch has no name");

std::optional<Optimisations> find_plain_set(std::string_view name) {
  if (name == "generic") return Optimisations{};
  if (name != "fused" && name != "resident") return std::nullopt;
  Optimisations optimisations;
  for (const OptimisationSwitch& option : kSwitches) optimisations.*option.enabled = true;
  optimisations.one_launch = optimisations.weight_prefetch = name == "resident";
  return optimisations;
}

}  // namespace

std::span<const OptimisationSwitch> optimisation_switches() { return kSwitches; }

std::optional<Optimisations> find_kernel_set(std::string_view name) {
  std::vector<std::string> words;
  boost::split(words, std::string(name), [](char letter) { return letter == '+'; });
  std::optional<Optimisations> set = find_plain_set(words.front());
  for (size_t i = 1; set && i < words.size(); ++i) {
    const bool on = !words[i].starts_with("no-");
    const auto* option = std::ranges::find(kSwitches, words[i].substr(on ? 0 : 3), &OptimisationSwitch::name);
    if (option == kSwitches.end()) return std::nullopt;
    *set.*option->enabled = on;
  }
  return set;
}

}  // namespace etsim::runtime
