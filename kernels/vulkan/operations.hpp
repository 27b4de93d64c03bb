// The job of each operation, with whatever may be fused into it. The tensors' addresses are host pointers and
// their shapes are legal. Optional tensors are absent by default.
#pragma once

#include <cstdint>

#include "kernels/arguments.hpp"
#include "kernels/vulkan/job.hpp"

namespace etsim::kernels::vulkan {

// The numbers are those of shaders/element_map.comp.
enum class ElementOp : uint32_t { add, sub, mul, silu, gelu };

// b is repeated to a's shape. An activation is applied to a, and multiplied by b if that is present.
Job element_map(ElementOp op, const Tensor& a, const Tensor& b, const Tensor& result);

Job copy(const Tensor& x, const Tensor& result);
Job concat(const Tensor& a, const Tensor& b, const Tensor& result, int32_t dimension);

// An index outside its table throws std::out_of_range when the job runs, before anything is written.
Job get_rows(const Tensor& table, const Tensor& indices, const Tensor& result);
Job set_rows(const Tensor& rows, const Tensor& indices, const Tensor& table);

struct Norm {
  Tensor weights{};  // rows as long as x's, repeated along the other dimensions
  float eps = 0;
};

Job rms_norm(const Tensor& x, const Norm& norm, const Tensor& result);
Job layer_norm(const Tensor& x, float eps, const Tensor& result);

// An RMS norm comes first if `norm` has weights. With `indices`, the result is a cache: a token's heads lie
// side by side in the row that its index names.
Job rope(const RopeArguments& rope, const Norm& norm, const Tensor& indices);

Job soft_max(const Tensor& x, const Tensor& mask, const Tensor& result, float scale);

struct Product {
  Tensor weights{};
  Tensor x{};
  Tensor result{};
  Norm norm{};          // of x, which must then be one dense row, like the norm's weights
  Tensor normalised{};  // receives that norm
  Tensor up_weights{};  // as `weights`, which become the gate of a GLU
  bool gelu = false;
  Tensor residual{};  // added, and repeated to the result's shape
};

Job mul_mat(const Product& product);
Job flash_attention(const FlashAttentionArguments& arguments);

}  // namespace etsim::kernels::vulkan
