// The product of weights in nibbles and F32 columns, which are both rounded to F16 for the matrix engine.
#include "kernels/et/lib/engine_product.hpp"

namespace etsim::kernels::et {

extern "C" int entry_point(void* params, void* env) {
  return dense::multiply_on_engine<dense::Weights::nibbles, true>(params, env);
}

}  // namespace etsim::kernels::et
