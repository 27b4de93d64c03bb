#include "sim/run/run_choices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <stdexcept>

#include "workloads/input/spelling.hpp"

namespace etsim::sim {
namespace {

void turn(runtime::Optimisations& optimisations, const std::string& name, bool on) {
  std::vector<std::string_view> names;
  for (const runtime::OptimisationSwitch& option : runtime::optimisation_switches()) {
    if (option.name == workloads::lower_case(name)) {
      optimisations.*option.enabled = on;
      return;
    }
    names.push_back(option.name);
  }
  throw std::invalid_argument(
      fmt::format("unknown optimisation '{}'; there are {}", name, fmt::join(names, ", ")));
}

runtime::KernelFolder choose_folder(const Options& options) {
  if (!names_folder(*options.kernels)) {
    throw std::invalid_argument(
        fmt::format("--kernels takes generic, fused, resident, one of these with +SWITCH or +no-SWITCH, or a "
                    "folder, not '{}'",
                    *options.kernels));
  }
  if (!options.enable.empty() || !options.disable.empty()) {
    throw std::invalid_argument("--enable and --disable switch etsim's own kernels, not a folder's");
  }
  return {*options.kernels, options.fill_in, options.uberkernel};
}

}  // namespace

std::string describe_optimisations() {
  std::string text;
  for (const runtime::OptimisationSwitch& option : runtime::optimisation_switches()) {
    text += fmt::format("  {:<28}{}\n", option.name, option.meaning);
  }
  return text;
}

std::vector<std::string> KernelChoice::changes_from(std::string_view set) const {
  const runtime::Optimisations usual = runtime::find_kernel_set(set).value_or(runtime::Optimisations{});
  std::vector<std::string> names;
  for (const runtime::OptimisationSwitch& option : runtime::optimisation_switches()) {
    const bool is_on = optimisations.*option.enabled;
    if (is_on != usual.*option.enabled) names.push_back((is_on ? "" : "no-") + std::string(option.name));
  }
  if (folder && folder->uberkernel) names.emplace_back("uberkernel");
  return names;
}

bool names_folder(const std::string& kernels) {
  std::error_code not_a_path;
  return std::filesystem::is_directory(kernels, not_a_path);
}

KernelChoice choose_kernels(const Options& options) {
  const std::string name = options.kernels.value_or(kDefaultKernels);
  std::optional<runtime::Optimisations> chosen = runtime::find_kernel_set(name);
  if (!chosen) return {name, {}, choose_folder(options)};
  if (options.fill_in || options.uberkernel) {
    throw std::invalid_argument("--fill-in and --uberkernel need a folder of ELFs as --kernels");
  }
  for (const std::string& one : options.enable) turn(*chosen, one, true);
  for (const std::string& one : options.disable) {
    if (std::ranges::count(options.enable, one) != 0) {
      throw std::invalid_argument(fmt::format("'{}' is both enabled and disabled", one));
    }
    turn(*chosen, one, false);
  }
  return {name, *chosen, std::nullopt};
}

runtime::ReferencePaths References::paths() const {
  runtime::ReferencePaths all;
  if (simd) all.push_back(std::make_shared<runtime::HostPath>());
  if (vulkan) all.push_back(vulkan);
  return all;
}

std::vector<std::string> References::names() const {
  std::vector<std::string> all;
  if (simd) all.emplace_back("simd");
  if (vulkan) all.emplace_back("vulkan");
  return all;
}

bool asks_the_host(const Options& options) {
  const std::string asked = workloads::lower_case(fmt::format("{}", fmt::join(options.references, ",")));
  if (!asked.empty() && asked != "simd" && asked != "none")
    throw std::invalid_argument(fmt::format("the reference here is simd or none, not '{}'", asked));
  return asked != "none";
}

References choose_references(const Options& options) {
  std::set<std::string> asked;
  for (const std::string& name : options.references) {
    const std::string& word = *asked.insert(workloads::lower_case(name)).first;
    if (word != "simd" && word != "vulkan" && (word != "none" || options.references.size() > 1)) {
      throw std::invalid_argument(
          fmt::format("--reference takes simd, vulkan or both, or none alone, not '{}'", name));
    }
  }
  References references;
  references.simd = asked.empty() || asked.contains("simd");
  if (!asked.empty() && !asked.contains("vulkan")) {
    if (options.tune_vulkan) throw std::invalid_argument("--tune-vulkan needs the Vulkan reference");
    return references;
  }
  try {
    references.vulkan =
        std::make_shared<runtime::VulkanPath>(runtime::VulkanOptions{.tune = options.tune_vulkan});
  } catch (const runtime::NoVulkanDevice& cause) {
    if (!asked.empty() || options.tune_vulkan) {
      throw std::invalid_argument(
          fmt::format("Vulkan was asked for, but there is no device: {}", cause.what()));
    }
    references.why_no_vulkan = cause.what();
  }
  return references;
}

}  // namespace etsim::sim
