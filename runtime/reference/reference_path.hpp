// One of the implementations that the chip's results are checked against.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/graph/operations.hpp"

namespace etsim::runtime {

class ReferencePath {
 public:
  virtual ~ReferencePath() = default;

  // As it stands in a sentence: "the host's SIMD".
  virtual std::string name() const = 0;

  // Before the first `run` on a graph.
  virtual void begin(const Graph& /*graph*/) {}

  // Computes consecutive nodes in host memory, and returns the seconds that its kernels took. It may leave
  // unwritten a result that no later node reads, but not the last.
  virtual double run(const Graph& graph, std::span<const size_t> nodes, const AddressOf& host_address) = 0;
};

using ReferencePaths = std::vector<std::shared_ptr<ReferencePath>>;

class HostPath : public ReferencePath {
 public:
  std::string name() const override { return "the host's SIMD"; }
  double run(const Graph& graph, std::span<const size_t> nodes, const AddressOf& host_address) override;
};

}  // namespace etsim::runtime
