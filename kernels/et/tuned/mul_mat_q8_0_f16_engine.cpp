// The product of Q8_0 weights and F32 columns, which are both rounded to F16 for the matrix engine.
#include "kernels/et/lib/engine_product.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  return dense::multiply_on_engine<dense::Weights::q8_0, true>(params, env);
}

}  // namespace etsim::kernels::et
