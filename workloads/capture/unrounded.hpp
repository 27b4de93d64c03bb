// llama.cpp's CPU back end rounds a product's activations to the type of its weights. That noise would hide a
// kernel's mistakes, so such nodes are computed again, by the same back end, from F32 operands.
#pragma once

#include <ggml-cpp.h>

namespace etsim::workloads {

class Unrounded {
 public:
  explicit Unrounded(int threads);

  static bool applies_to(const ggml_tensor* node);

  // After llama.cpp has computed the node, and before anything reads it.
  void compute_again(ggml_tensor* node) const;

 private:
  ggml_backend_ptr backend_;
  ggml_gallocr_ptr allocator_;
};

}  // namespace etsim::workloads
