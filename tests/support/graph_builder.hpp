// Small graphs with seeded contents, and running them on a small chip.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "runtime/execute/executor.hpp"
#include "tests/support/parameters.hpp"

namespace etsim::test {

using Bytes = std::vector<std::byte>;

inline constexpr std::array kNibbleTypes{runtime::Type::q4_0, runtime::Type::q5_0, runtime::Type::q4_k,
                                         runtime::Type::q5_k, runtime::Type::q6_k};

class GraphBuilder {
 public:
  using Shape = runtime::Shape;
  using TensorId = runtime::TensorId;
  using Type = runtime::Type;

  explicit GraphBuilder(uint32_t seed = 1) : random_(seed) {}

  int64_t pick(int64_t lowest, int64_t highest);
  bool toss() { return pick(0, 1) == 1; }

  // Contiguous, and filled with values between -largest and largest unless a node computes it.
  TensorId tensor(const Shape& ne, Type type = Type::f32, const std::string& name = {}, float largest = 2);
  TensorId floats(const std::vector<float>& values, Type type = Type::f32);
  TensorId indices(Type type, const Shape& ne, const std::vector<int64_t>& values);

  TensorId view(TensorId base, const Shape& ne, uint64_t offset = 0);
  TensorId view(TensorId base, const Shape& ne, const runtime::Strides& nb, uint64_t offset = 0);
  TensorId alias(TensorId base);  // the same elements, for working in place

  TensorId unaligned(const Shape& ne);  // contiguous, at a random offset into a larger filled tensor

  // A view into a larger filled tensor, at a random offset, with its dimensions padded and in a random order.
  TensorId scattered(const Shape& ne, Type type = Type::f32, bool dense_rows = false);

  TensorId output(TensorId id);  // marks it as one, and returns it

  // Names the node after its result, and returns that.
  TensorId node(const std::string& op, const std::vector<TensorId>& sources, TensorId result,
                const runtime::OpParameters& parameters = {});

  runtime::Graph graph;
  std::map<TensorId, Bytes> contents;  // of each tensor that is not a view

 private:
  TensorId add(runtime::Tensor tensor);

  std::mt19937 random_;
};

soc::Config chip_of(uint32_t shires);

struct RunOptions : runtime::RunOptions, runtime::LauncherOptions {};

struct GraphRun {
  std::vector<runtime::LaunchRecord> launches;
  std::map<runtime::TensorId, Bytes> outputs;

  std::string failure() const { return launches.empty() ? "nothing ran" : launches.back().failure; }
  std::vector<std::string> kernels() const;
  uint64_t cycles() const;  // launch costs included
};

GraphRun run_graph(runtime::Device& device, const GraphBuilder& builder, const RunOptions& options = {});

// The outputs, from the host's kernels run node by node.
std::map<runtime::TensorId, Bytes> run_on_host(const GraphBuilder& builder);

}  // namespace etsim::test
