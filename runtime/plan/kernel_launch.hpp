// A launch that is ready to run: the ELF, the nodes that it computes, and how to make its arguments.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/graph/dispatch.hpp"
#include "runtime/elf_file.hpp"
#include "runtime/plan/plan.hpp"

namespace etsim::runtime {

struct KernelFile {
  std::string name;
  ElfFile elf;
  bool built_in = true;  // else the ELF's name is its path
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

  // The nodes, cut after each written one.
  std::vector<std::span<const size_t>> steps() const;
};

// What these nodes read that none of them has computed.
std::vector<TensorId> inputs_of(const Graph& graph, std::span<const size_t> nodes);

// Our own kernels. The graph must outlive the launches.
class BuiltInKernels {
 public:
  KernelLaunch launch(const PlannedLaunch& planned);
  std::vector<KernelLaunch> launches(const Graph& graph, const Optimisations& optimisations);

 private:
  std::map<kernels::Kernel, std::shared_ptr<const KernelFile>> files_;
};

}  // namespace etsim::runtime
