// The job of each operation, and of the fusions. The tensors' addresses are host pointers and their shapes
// are legal.
#pragma once

#include <cstdint>

#include "kernels/arguments.hpp"
#include "kernels/vulkan/job.hpp"

namespace etsim::kernels::vulkan {

// An index outside its table throws std::out_of_range when the job runs, before anything is written.
#define ETSIM_JOB_FOR(Name) Job job_for(const Name##Arguments& arguments);
ETSIM_ARGUMENT_BLOCKS(ETSIM_JOB_FOR)

// The operations that others may be fused into follow. Optional tensors are absent by default.

struct Norm {
  Tensor weights{};  // rows as long as x's, repeated along the other dimensions
  float eps = 0;
};

Job rms_norm(const Tensor& x, const Norm& norm, const Tensor& result);

// An RMS norm comes first if `norm` has weights. With `indices`, the result is a cache: a token's heads lie
// side by side in the row that its index names.
Job rope(const RopeArguments& rope, const Norm& norm, const Tensor& indices);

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

}  // namespace etsim::kernels::vulkan
