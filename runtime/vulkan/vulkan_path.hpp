// Vulkan as a reference.
#pragma once

#include <optional>

#include "runtime/graph/readers.hpp"
#include "runtime/reference/reference_path.hpp"
#include "runtime/vulkan/backend.hpp"

namespace etsim::runtime {

class VulkanPath : public ReferencePath {
 public:
  // Throws NoVulkanDevice.
  explicit VulkanPath(const VulkanOptions& options = {}) : backend_(options) {}

  std::string name() const override { return "Vulkan"; }

  void begin(const Graph& graph) override { readers_.emplace(graph); }

  double run(const Graph& graph, std::span<const size_t> nodes, const AddressOf& host_address) override {
    double seconds = 0;
    for (const VulkanDispatch& dispatch : plan(nodes)) {
      seconds += backend_.run(graph, dispatch, host_address);
    }
    return seconds;
  }

  std::vector<VulkanDispatch> plan(std::span<const size_t> nodes) const {
    return backend_.plan(*readers_, nodes);
  }
  const VulkanBackend& backend() const { return backend_; }

 private:
  VulkanBackend backend_;
  std::optional<Readers> readers_;
};

}  // namespace etsim::runtime
