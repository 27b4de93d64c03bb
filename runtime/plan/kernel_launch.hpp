// A launch that is ready to run: the ELF, the nodes that it computes, and how to make its arguments.
#pragma once

#include <map>

#include "runtime/graph/operations.hpp"
#include "runtime/launch/launch_record.hpp"

namespace etsim::runtime {

// With one of our kernels, which may also become a step of the resident kernel.
struct PlannedLaunch {
  kernels::Kernel kernel{};
  std::vector<size_t> nodes;    // indices into Graph::nodes, views left out; the last names the launch
  std::vector<size_t> written;  // those of them whose results reach memory, in order
  std::function<std::vector<std::byte>(const AddressOf&)> arguments;
  std::string fallback = {};     // why an optimisation that is switched on does not apply; else empty
  bool rounds_operands = false;  // to F16 or to integers, for the matrix engine
};

// Copies a table to the device for the length of one launch, and returns its address.
using Upload = std::function<uint64_t(std::span<const std::byte>)>;

// The nodes of a launch that lie between two of its chip barriers, when no cache holds anything that DRAM
// lacks.
struct Phase {
  std::vector<size_t> nodes;
  std::vector<size_t> written;
  std::string kernels;
};

struct KernelLaunch {
  std::shared_ptr<const KernelFile> file;
  std::vector<size_t> nodes;    // indices into Graph::nodes, views left out; the last names the launch
  std::vector<size_t> written;  // those whose results reach memory
  std::string fallback;         // why another kernel runs than was asked for; else empty
  std::function<std::vector<std::byte>(const AddressOf&, const Upload&)> arguments;
  std::vector<size_t> rounded = {};  // the nodes whose operands the matrix engine takes rounded
  // If there are any, the first table uploaded is a word that counts each shire at the end of each phase.
  std::vector<Phase> phases = {};
  std::function<KernelLaunch(size_t first, size_t end)> of_phases = {};  // a launch of only those

  // The nodes, cut after each written one.
  std::vector<std::span<const size_t>> steps() const;
};

// What these nodes read that none of them has computed.
std::vector<TensorId> inputs_of(const Graph& graph, std::span<const size_t> nodes);

}  // namespace etsim::runtime
