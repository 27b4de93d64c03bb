#include "workloads/capture/unrounded.hpp"

#include <algorithm>
#include <stdexcept>

namespace etsim::workloads {
namespace {

constexpr size_t kMostNodes = 32;

// The same bytes, without the nodes that computed them.
ggml_tensor* as_leaf(ggml_context* context, const ggml_tensor* tensor) {
  ggml_tensor* leaf = ggml_new_tensor(context, tensor->type, GGML_MAX_DIMS, tensor->ne);
  std::ranges::copy(tensor->nb, leaf->nb);
  leaf->data = tensor->data;
  return leaf;
}

}  // namespace

Unrounded::Unrounded(int threads)
    : backend_(ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, nullptr)) {
  if (!backend_) throw std::runtime_error("llama.cpp has no CPU back end");
  allocator_.reset(ggml_gallocr_new(ggml_backend_get_default_buffer_type(backend_.get())));
  ggml_backend_reg_t registry = ggml_backend_dev_backend_reg(ggml_backend_get_device(backend_.get()));
  reinterpret_cast<ggml_backend_set_n_threads_t>(
      ggml_backend_reg_get_proc_address(registry, "ggml_backend_set_n_threads"))(backend_.get(), threads);
}

bool Unrounded::applies_to(const ggml_tensor* node) {
  return !ggml_is_empty(node) && (node->op == GGML_OP_FLASH_ATTN_EXT ||
                                  ((node->op == GGML_OP_MUL_MAT || node->op == GGML_OP_MUL_MAT_ID) &&
                                   node->src[0]->type != GGML_TYPE_F32));
}

void Unrounded::compute_again(ggml_tensor* node) const {
  constexpr int kMask = 3;  // flash attention takes it only as F16
  const ggml_context_ptr context(ggml_init(
      {kMostNodes * ggml_tensor_overhead() + ggml_graph_overhead_custom(kMostNodes, false), nullptr, true}));
  ggml_tensor* again = as_leaf(context.get(), node);
  again->op = node->op;
  std::ranges::copy(node->op_params, again->op_params);
  for (int i = 0; i < GGML_MAX_SRC; ++i) {
    if (node->src[i] == nullptr) continue;
    ggml_tensor* source = as_leaf(context.get(), node->src[i]);
    again->src[i] = source->type == GGML_TYPE_F32 || source->type == GGML_TYPE_I32 || i == kMask
                        ? source
                        : ggml_cast(context.get(), source, GGML_TYPE_F32);
  }
  ggml_cgraph* graph = ggml_new_graph_custom(context.get(), kMostNodes, false);
  ggml_build_forward_expand(graph, again);
  if (!ggml_gallocr_alloc_graph(allocator_.get(), graph) ||
      ggml_backend_graph_compute(backend_.get(), graph) != GGML_STATUS_SUCCESS) {
    throw std::runtime_error("llama.cpp cannot compute a product in F32; the host may lack the memory");
  }
}

}  // namespace etsim::workloads
