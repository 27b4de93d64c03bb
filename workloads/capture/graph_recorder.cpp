#include "workloads/capture/graph_recorder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "workloads/capture/arena.hpp"
#include "workloads/trace/trace.hpp"

namespace etsim::workloads {
namespace json = boost::json;
namespace {

GgmlLayout layout_of(const ggml_tensor* tensor) {
  GgmlLayout layout{.type = tensor->type};
  std::ranges::copy(tensor->ne, layout.ne.begin());
  std::ranges::copy(tensor->nb, layout.nb.begin());
  return layout;
}

std::string place_of(const ggml_tensor* tensor) { return fmt::format("'{}'", tensor->name); }

// llama.cpp leaves it on the host with every back end.
bool is_embedding_lookup(const ggml_tensor* node) {
  return node->op == GGML_OP_GET_ROWS && std::strcmp(node->src[0]->name, "token_embd.weight") == 0;
}

double element_of(const ggml_tensor* tensor, int64_t i) {
  switch (tensor->type) {
    case GGML_TYPE_I32: return static_cast<const int32_t*>(tensor->data)[i];
    case GGML_TYPE_I64: return static_cast<double>(static_cast<const int64_t*>(tensor->data)[i]);
    case GGML_TYPE_F16: return ggml_fp16_to_fp32(static_cast<const ggml_fp16_t*>(tensor->data)[i]);
    case GGML_TYPE_F32: return static_cast<const float*>(tensor->data)[i];
    default: return 0;  // the type is refused
  }
}

json::object fill_with_contents(const ggml_tensor* tensor) {
  std::vector<double> values(ggml_nelements(tensor));
  for (size_t i = 0; i < values.size(); ++i) values[i] = element_of(tensor, i);
  return exact_fill(values, tensor->ne[0]);
}

}  // namespace

std::string GraphRecorder::unique(const std::string& name) {
  const unsigned count = ++name_counts_[name];
  return count == 1 ? name : fmt::format("{} #{}", name, count);
}

json::object GraphRecorder::begin_entry(const ggml_tensor* tensor) {
  if (entries_.size() + pass_.size() > runtime::kMaxTensors) {
    throw std::invalid_argument(
        fmt::format("the trace grows past {} tensors; record fewer steps", runtime::kMaxTensors));
  }
  const std::string base = tensor->view_src != nullptr ? name_of(tensor->view_src) : "";
  names_[tensor] = unique(tensor->name[0] != '\0' ? tensor->name : "unnamed");
  json::object entry = builder_.tensor(names_[tensor], layout_of(tensor), place_of(tensor));
  if (tensor->view_src != nullptr) entry["view_of"] = base;
  // An empty view may point anywhere.
  if (tensor->view_offs != 0 && !ggml_is_empty(tensor)) entry["offset"] = tensor->view_offs;
  if ((tensor->flags & GGML_TENSOR_FLAG_OUTPUT) != 0) entry["is_output"] = true;
  return entry;
}

std::string GraphRecorder::name_of(const ggml_tensor* tensor, bool holds_frequencies) {
  if (names_.contains(tensor)) return names_.at(tensor);
  const bool lasts = (tensor->flags & GGML_TENSOR_FLAG_INPUT) == 0 && tensor->view_src == nullptr;
  if (lasts && lasting_.contains(tensor->name)) return lasting_.at(tensor->name);

  json::object entry = begin_entry(tensor);
  const std::string& name = names_.at(tensor);
  if (lasts) lasting_[tensor->name] = name;
  if (tensor->view_src != nullptr) {
    // It has its base's contents.
  } else if (!lasts || holds_frequencies) {
    entry["fill"] = fill_with_contents(tensor);
  } else if (ggml_backend_buffer_get_usage(tensor->buffer) == GGML_BACKEND_BUFFER_USAGE_WEIGHTS) {
    entry["fill"] = random_fill(ggml_is_vector(tensor) ? Role::factors : Role::matrix, layout_of(tensor));
    // With positive rates, a delta net's state would grow with every token.
    if (name.ends_with(".ssm_a")) entry["fill"].as_object()["mean"] = -1;
  } else {
    entry.insert({{"fill", random_fill(Role::activations, layout_of(tensor))}, {"is_output", true}});
    keep(name, tensor, tensor->data);
  }
  pass_.push_back(std::move(entry));
  return name;
}

bool GraphRecorder::add_node(const ggml_tensor* node) {
  last_node_ = node;
  if (is_embedding_lookup(node)) {
    json::object entry = begin_entry(node);
    entry["fill"] = random_fill(Role::activations, layout_of(node));
    pass_.push_back(std::move(entry));
    return keeps_contents_;
  }
  GgmlOperation operation{.op = ggml_op_name(node->op), .sources = {}};
  std::ranges::copy(std::span(node->op_params).first(operation.words.size()), operation.words.begin());
  for (size_t i = 0; i < GGML_MAX_SRC; ++i) {
    // A cast lists itself as its destination.
    if (node->src[i] == nullptr || node->src[i] == node) continue;
    operation.sources.resize(i, operation.sources.empty() ? "" : operation.sources.front());
    operation.sources.push_back(name_of(node->src[i], node->op == GGML_OP_ROPE && i == 2));
  }
  json::object entry = begin_entry(node);
  builder_.add_operation(entry, operation, place_of(node));
  if (node->op == GGML_OP_PERMUTE || node->op == GGML_OP_TRANSPOSE) {
    entry["strides"] = json::array(std::begin(node->nb), std::end(node->nb));
  }
  if (node->view_src == nullptr && !ggml_is_empty(node)) {
    const auto address = reinterpret_cast<uint64_t>(node->data);
    in_arena_.push_back(pass_.size());
    arena_ranges_.push_back({address, address + ggml_nbytes(node)});
  }
  pass_.push_back(std::move(entry));
  return false;
}

void GraphRecorder::add_result(const ggml_tensor* node) { keep(names_.at(node), node, node->data); }

void GraphRecorder::keep(const std::string& name, const ggml_tensor* tensor, const void* data) {
  if (!keeps_contents_) return;
  const auto* bytes = static_cast<const std::byte*>(data);
  ggml_tensor copy = *tensor;
  copy.buffer = nullptr;
  copy.data = kept_.emplace_back(bytes, bytes + ggml_nbytes(tensor)).data();
  ggml_set_name(&copy, name.c_str());
  gguf_add_tensor(contents_.get(), &copy);
}

void GraphRecorder::end_pass(const float* logits) {
  if (logits != nullptr) keep(names_.at(last_node_), last_node_, logits);
  const Arena arena = pack_arena(arena_ranges_);
  const std::string name = unique("compute buffer");
  entries_.push_back(json::object{{"name", name},
                                  {"shape", json::array{arena.bytes / sizeof(float)}},
                                  {"fill", json::object{{"kind", "scratch"}}}});
  for (size_t i = 0; i < in_arena_.size(); ++i) {
    pass_[in_arena_[i]].insert({{"view_of", name}, {"offset", arena.offsets.at(arena_ranges_[i].begin)}});
  }
  for (json::object& entry : pass_) entries_.push_back(std::move(entry));
  names_.clear();
  pass_.clear();
  in_arena_.clear();
  arena_ranges_.clear();
}

json::array GraphRecorder::entries(const std::string& model) const {
  builder_.refuse_what_is_lacking(model);
  return entries_;
}

void GraphRecorder::write_contents(const std::string& path) const {
  if (!gguf_write_to_file(contents_.get(), path.c_str(), false)) {
    throw std::runtime_error(fmt::format("{}: cannot write", path));
  }
}

}  // namespace etsim::workloads
