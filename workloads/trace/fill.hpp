// What an input tensor holds, and making those contents from a seed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "runtime/graph/graph.hpp"

namespace etsim::workloads {

// Uniformly distributed. For F32, F16 and, with a mean of 0, blocks.
struct RandomFill {
  double mean = 0;
  double deviation = 1;
};

// Element i is start + i * step. Not for blocks.
struct SequenceFill {
  double start = 0;
  double step = 1;
};

// Repeated until the tensor is full. Not for blocks.
struct ValuesFill {
  explicit ValuesFill(std::vector<double> list)
      : values(std::make_shared<std::vector<double>>(std::move(list))) {}

  std::shared_ptr<const std::vector<double>> values;  // the layers of a repeat share one list
};

// Row i is 0 up to element first_position + i, and -inf after it. For F32 and F16, without gaps.
struct CausalMaskFill {
  int64_t first_position = 0;
};

// Memory in which results take turns. It is written before it is read.
struct ScratchFill {};

using Fill = std::variant<RandomFill, SequenceFill, ValuesFill, CausalMaskFill, ScratchFill>;

// The bytes depend on the seed and the tensor's name alone: not on the threads, nor on other tensors.
// Elements are counted as they lie in memory, gaps between rows included.
void fill_tensor(const runtime::Tensor& tensor, const Fill& fill, uint64_t seed, std::span<std::byte> bytes);

}  // namespace etsim::workloads
