// Seeded matrix products that the dense kernels can take.
#pragma once

#include <array>
#include <ostream>
#include <string_view>

#include "tests/support/graph_builder.hpp"

namespace etsim::test {

struct DenseKernel {
  std::string_view name;
  runtime::Type weights;
  runtime::Optimisations optimisations;

  friend std::ostream& operator<<(std::ostream& out, const DenseKernel& kernel) { return out << kernel.name; }
};

inline const std::array<DenseKernel, 5> kDenseKernels{{
    {"mul_mat_f32_engine", runtime::Type::f32, {.f32_engine = true}},
    {"mul_mat_f16_engine", runtime::Type::f16, {.f16_engine = true}},
    {"mul_mat_q8_0_engine", runtime::Type::q8_0, {.q8_engine = true}},
    {"mul_mat_nibbles_engine", runtime::Type::q4_0, {.q8_engine = true}},  // and the other formats in turn
    {"mul_mat_f16_registers", runtime::Type::f16, {.f16_registers = true}},
}};

// Dense rows on multiples of `alignment` bytes, padded, with the other dimensions in any order.
inline runtime::TensorId aligned_rows(GraphBuilder& builder, const runtime::Shape& ne, runtime::Type type,
                                      uint64_t alignment) {
  const uint64_t element_bytes = kernels::block_bytes(type);
  const auto padding = [&] { return builder.pick(0, 2) * alignment; };
  runtime::Strides nb{element_bytes};
  uint64_t bytes = (ne[0] * element_bytes + alignment - 1) / alignment * alignment + padding();
  const int64_t first = builder.pick(0, 2);
  for (int64_t i = 0; i < 3; ++i) {
    const int64_t dimension = 1 + (first + i) % 3;
    nb[dimension] = bytes;
    bytes *= ne[dimension];
  }
  const uint64_t offset = padding();
  const auto elements = static_cast<int64_t>((offset + bytes) / element_bytes);
  return builder.view(builder.tensor({elements, 1, 1, 1}, type), ne, nb, offset);
}

// In turn: deep, with many rows, with many columns, and in many matrices. Each has its own kind of cut.
inline void add_random_product(GraphBuilder& builder, const DenseKernel& kernel, uint32_t seed) {
  using runtime::Type;
  const bool in_registers = kernel.optimisations.f16_registers;
  const uint32_t kind = seed % 4;
  const Type type =
      kernel.weights == Type::q4_0 ? kNibbleTypes.at(seed % kNibbleTypes.size()) : kernel.weights;
  const int64_t unit = kernel.optimisations.f16_engine ? 8 : kernels::block_elements(type);
  const int64_t depth = unit * builder.pick(1, std::max<int64_t>((kind == 0 ? 1100 : 100) / unit, 1));
  const int64_t rows = 16 * builder.pick(1, kind == 1 ? 40 : 4) - (in_registers ? builder.pick(0, 15) : 0);
  const int64_t columns = builder.pick(1, kind == 2 ? 400 : 40);
  const int64_t matrices = kind == 3 ? builder.pick(3, 9) : 1;
  const int64_t stacks = kind == 3 ? builder.pick(1, 2) : 1;
  const runtime::Shape weights{depth, rows, matrices, stacks};
  const runtime::Shape x{depth, columns, matrices * builder.pick(1, 2),
                         stacks * (kind == 3 ? builder.pick(1, 2) : 1)};
  const uint64_t alignment = in_registers ? 4 : 64;
  const std::vector sources{kernels::is_quantised(type)
                                ? builder.scattered(weights, type)
                                : aligned_rows(builder, weights, kernel.weights, in_registers ? 16 : 64),
                            aligned_rows(builder, x, Type::f32, alignment)};
  builder.node("MUL_MAT", sources, aligned_rows(builder, {rows, columns, x[2], x[3]}, Type::f32, alignment));
}

}  // namespace etsim::test
