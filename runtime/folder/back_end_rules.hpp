// What llama.cpp's ET back end does with a node, as of ggml 0.21: its kernel, and its two fusions.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/folder/ggml_tensors.hpp"
#include "runtime/graph/readers.hpp"

namespace etsim::runtime {

struct BackEndCall {
  std::string_view kernel;  // the ELF's name; empty if the back end would leave the node to the CPU
  std::string_view needs;   // then, what it asks of the operation; empty if it has no kernel for that
  std::vector<size_t> nodes;
  std::shared_ptr<const GgmlTensors> tensors = {};
};

class BackEndRules {
 public:
  explicit BackEndRules(const Graph& graph);

  BackEndCall call_from(size_t first) const;

 private:
  // The other operand of the very next node, if that has this operation and alone reads the result.
  std::optional<TensorId> partner(size_t first, std::string_view op) const;

  const Graph& graph_;
  Readers readers_;

  // By tensor.
  std::vector<unsigned> uses_;
  std::vector<bool> is_offset_view_;
};

std::vector<std::byte> back_end_arguments(const Graph& graph, const BackEndCall& call,
                                          const AddressOf& address_of);

}  // namespace etsim::runtime
