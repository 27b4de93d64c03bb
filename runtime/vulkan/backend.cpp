#include "runtime/vulkan/backend.hpp"

#include <fmt/format.h>

#include <map>
#include <stdexcept>

#include "kernels/vulkan/device.hpp"
#include "runtime/vulkan/jobs.hpp"
#include "runtime/vulkan/planner.hpp"
#include "runtime/vulkan/search.hpp"

namespace etsim::runtime {
namespace {

using kernels::vulkan::Job;
using kernels::vulkan::Variant;

// Equal for jobs that differ only in their addresses and numbers, as those of a model's layers do.
std::vector<uint64_t> layout_of(const Job& job) {
  std::vector<uint64_t> layout{static_cast<uint64_t>(job.shader), job.mode, job.aligned ? 1U : 0U,
                               job.integer};
  for (const kernels::vulkan::Operand& operand : job.operands) {
    layout.push_back(static_cast<uint64_t>(operand.tensor.type));
    layout.insert(layout.end(), std::begin(operand.tensor.ne), std::end(operand.tensor.ne));
    layout.insert(layout.end(), std::begin(operand.tensor.nb), std::end(operand.tensor.nb));
  }
  return layout;
}

}  // namespace

struct VulkanBackend::State {
  explicit State(const VulkanOptions& given)
      : options(given),
        device({given.validation_layers, given.import_host_memory, given.two_dimensional_grid,
                given.window_bytes}) {}

  Variant variant_for(const Job& job) {
    if (options.variant && job.row_work) return *options.variant;
    const Variant usual = default_variant(job, device.limits());
    if (!options.tune) return usual;
    const std::vector<uint64_t> layout = layout_of(job);
    if (!tuned.contains(layout)) {
      const auto run = [&](const Variant& variant) { return device.run(job, variant); };
      const Variant fastest = vulkan::search(job, usual, other_variants(job, device.limits()), run).fastest;
      tuned[layout] = fastest;
    }
    return tuned.at(layout);
  }

  VulkanOptions options;
  kernels::vulkan::Device device;
  std::map<std::vector<uint64_t>, Variant> tuned;
};

VulkanBackend::VulkanBackend(const VulkanOptions& options) : state_(std::make_unique<State>(options)) {}
VulkanBackend::~VulkanBackend() = default;

std::string VulkanBackend::device_name() const { return state_->device.name(); }
bool VulkanBackend::is_cpu() const { return state_->device.limits().is_cpu; }

std::vector<VulkanDispatch> VulkanBackend::plan(const Readers& readers, std::span<const size_t> nodes) const {
  return vulkan::plan(readers, nodes, state_->options);
}

double VulkanBackend::run(const Graph& graph, const VulkanDispatch& dispatch, const AddressOf& host_address) {
  const auto named = [&](const std::exception& problem) {
    const Node& node = graph.nodes[dispatch.nodes.back()];
    return fmt::format("node '{}' ({}): {}", node.name, node.op, problem.what());
  };
  const Job job = vulkan::job_of(graph, dispatch, host_address);
  try {
    return state_->device.run(job, state_->variant_for(job));
  } catch (const BeyondVulkanLimits& problem) {
    throw BeyondVulkanLimits(named(problem));
  } catch (const std::out_of_range& problem) {
    throw std::invalid_argument(named(problem));
  }
}

}  // namespace etsim::runtime
