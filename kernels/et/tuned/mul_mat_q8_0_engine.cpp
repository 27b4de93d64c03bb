// The product of Q8_0 weights and F32 columns, on the matrix engine in F32.
#include "kernels/et/lib/engine_product.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  return dense::multiply_on_engine<dense::Weights::q8_0, false>(params, env);
}

}  // namespace etsim::kernels::et
