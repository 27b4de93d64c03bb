// What the operations' rows are made of.
#pragma once

#include "runtime/graph/operations.hpp"
#include "runtime/graph/require.hpp"

namespace etsim::runtime {

using kernels::Kernel;

inline constexpr double kApproximateFunction = 0x1p-10;

inline bool divides(int64_t part, int64_t whole) { return part == 0 ? whole == 0 : whole % part == 0; }

inline void require_type(const Tensor& tensor, const std::vector<Type>& types) {
  std::vector<std::string_view> names(types.size());
  std::ranges::transform(types, names.begin(), type_name);
  require(std::ranges::count(types, tensor.type) != 0, "'{}' is {}, but must be {}", tensor.name,
          type_name(tensor.type), fmt::join(names, " or "));
}

inline void require_shape(const Tensor& tensor, const Shape& shape) {
  require(tensor.ne == shape, "'{}' has the shape {}, but must have {}", tensor.name, tensor.ne, shape);
}

inline void require_floats(const Tensor& tensor, const Shape& shape) {
  require_type(tensor, {Type::f32});
  require_shape(tensor, shape);
}

inline void require_dense_rows(const Tensor& tensor) {
  require(tensor.has_dense_rows(), "the elements of a row of '{}' must lie side by side", tensor.name);
}

// llama.cpp pads a mask with rows that belong to no token.
inline void require_mask(const Tensor& mask, const Shape& scores) {
  require_type(mask, {Type::f32, Type::f16});
  require(mask.ne[0] == scores[0] && mask.ne[1] >= scores[1] && divides(mask.ne[2], scores[2]) &&
              divides(mask.ne[3], scores[3]),
          "a mask of shape {} does not cover {}", mask.ne, scores);
}

inline void check_same_floats(const Operands& operands) {
  require_type(operands[0], {Type::f32});
  require_floats(operands.result(), operands[0].ne);
}

template <Kernel kKernel>
Kernel always(const Operands& /*operands*/, const Optimisations& /*on*/, int64_t /*shires*/) {
  return kKernel;
}

}  // namespace etsim::runtime
