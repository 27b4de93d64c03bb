// The product of F32 weights and F32 columns, on the matrix engine.
#include "kernels/et/lib/engine_product.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  return dense::multiply_on_engine<dense::Weights::dense, false>(params, env);
}

}  // namespace etsim::kernels::et
