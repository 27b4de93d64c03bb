// The product of F32 weights and F32 columns.
#include "kernels/et/lib/mul_mat.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  return multiply_dense<Type::f32>(*static_cast<const MulMatArguments*>(params), env);
}

}  // namespace etsim::kernels::et
