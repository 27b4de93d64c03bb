// Cutting a matrix product into blocks, for the matrix engine or for the harts' registers.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/product_arguments.hpp"
#include "runtime/graph/graph.hpp"

namespace etsim::runtime {

struct Product {
  const Tensor& weights;
  const Tensor& x;
  const Tensor& result;
};

enum class EngineElement : uint8_t { f32, f16 };

struct EngineCut {
  kernels::ProductArguments arguments;  // all but the three addresses
  double estimated_cycles;              // good for choosing between cuts, and no more
};

// The cut that should be fastest on that many shires; it is right on any number.
// There is none if 16 rows of the factors do not fit into the scratchpad.
std::optional<EngineCut> cut_for_engine(const Product& product, EngineElement element, int64_t shires);

kernels::ProductArguments cut_for_registers(const Product& product, int64_t shires);

}  // namespace etsim::runtime
