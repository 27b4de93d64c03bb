// What the options of `etsim run` choose: the kernels and the references. Bad ones throw
// std::invalid_argument.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/execute/executor.hpp"
#include "runtime/vulkan/vulkan_path.hpp"
#include "sim/options/options.hpp"

namespace etsim::sim {

struct KernelChoice {
  std::string name;  // of the set, or the folder
  runtime::Optimisations optimisations;
  std::optional<runtime::KernelFolder> folder;

  // A switch that is on in that set appears only when it is off, as "no-NAME".
  std::vector<std::string> changes_from(std::string_view set) const;
};

// The names that --enable and --disable take, with their meanings.
std::string describe_optimisations();

KernelChoice choose_kernels(const Options& options);

struct References {
  bool simd = false;
  std::shared_ptr<runtime::VulkanPath> vulkan;
  std::string why_no_vulkan;  // if the default run wanted it

  bool any() const { return simd || vulkan; }
  runtime::ReferencePaths paths() const;   // the host's first
  std::vector<std::string> names() const;  // as --reference takes them
};

References choose_references(const Options& options);
// For programs, recordings and comparisons, which have no use for Vulkan.
bool asks_the_host(const Options& options);

// Takes any text, even one that is too long for a path, as a set with many switches is.
bool names_folder(const std::string& kernels);

}  // namespace etsim::sim
