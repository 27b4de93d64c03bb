// The half of `etsim capture` that links llama.cpp. Its argument is a request in JSON, and it prints the
// trace's entries.
#include <fmt/core.h>
#include <llama-cpp.h>

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <exception>
#include <limits>
#include <optional>
#include <span>
#include <stdexcept>

#include "runtime/os/files.hpp"
#include "workloads/capture/graph_recorder.hpp"
#include "workloads/capture/unrounded.hpp"
#include "workloads/input/json_input.hpp"
#include "workloads/input/spelling.hpp"

namespace etsim::workloads {
namespace {

struct Request {
  explicit Request(const JsonField& field)
      : model(field.at("model").text()),
        contents(field.at("contents").text()),
        prompt(field.at("prompt").text()),
        context(count(field, "context")),
        batch(count(field, "batch")),
        steps(count(field, "steps")),
        threads(count(field, "threads")),
        flash_attention(field.at("flash_attention").boolean()) {}

  static int32_t count(const JsonField& field, std::string_view key) {
    return field.at(key).integer(0, std::numeric_limits<int32_t>::max());
  }

  bool computes() const { return !contents.empty(); }

  std::string model;
  std::string contents;  // the file for what llama.cpp computes; empty for the graph alone
  std::string prompt;
  int32_t context;
  int32_t batch;
  int32_t steps;
  int32_t threads;
  bool flash_attention;
};

void show_llama_errors(bool shown) {
  const ggml_log_callback show = [](ggml_log_level level, const char* text, void*) {
    if (level == GGML_LOG_LEVEL_ERROR) std::fputs(text, stderr);
  };
  const ggml_log_callback hide = [](ggml_log_level, const char*, void*) {};
  llama_log_set(shown ? show : hide, nullptr);
}

std::vector<llama_token> tokens_of(const Request& request, const llama_vocab* vocabulary) {
  std::vector<llama_token> tokens(request.context);
  if (request.prompt.empty()) {
    for (size_t i = 0; i < tokens.size(); ++i) tokens[i] = (i + 1) * 7919 % llama_vocab_n_tokens(vocabulary);
    return tokens;
  }
  if (llama_vocab_type(vocabulary) == LLAMA_VOCAB_TYPE_NONE) {
    throw std::invalid_argument(fmt::format("{}: it has no tokenizer, so it takes no prompt", request.model));
  }
  std::string text(without_byte_order_mark(runtime::read_file(request.prompt, 16 << 20)));
  std::erase(text, '\r');
  tokens.resize(text.size() + 8);
  const int32_t count =
      llama_tokenize(vocabulary, text.data(), text.size(), tokens.data(), tokens.size(), true, true);
  if (count < request.context) {
    throw std::invalid_argument(fmt::format("{}: it has {} tokens, and the context needs {}", request.prompt,
                                            count, request.context));
  }
  tokens.resize(request.context);
  return tokens;
}

class Session {
 public:
  Session(const Request& request, llama_model* model)
      : request_(request), recorder_(request.computes()), unrounded_(request.threads) {
    llama_context_params settings = llama_context_default_params();
    settings.n_ctx = request.context + request.steps;
    settings.n_batch = settings.n_ubatch = std::max(request.batch, std::min(request.context, kFillBatch));
    settings.n_threads = settings.n_threads_batch = request.threads;
    settings.flash_attn_type =
        request.flash_attention ? LLAMA_FLASH_ATTN_TYPE_ENABLED : LLAMA_FLASH_ATTN_TYPE_DISABLED;
    settings.op_offload = false;
    settings.cb_eval_user_data = settings.abort_callback_data = this;
    settings.cb_eval = [](ggml_tensor* node, bool is_before, void* self) {
      return static_cast<Session*>(self)->on_node(node, is_before);
    };
    settings.abort_callback = [](void* self) { return static_cast<Session*>(self)->abandons_pass(); };
    context_.reset(llama_init_from_model(model, settings));
    if (!context_)
      throw std::invalid_argument(fmt::format("{}: llama.cpp cannot make this context", request.model));
  }

  void fill_cache(std::span<llama_token> tokens) {
    for (size_t first = 0; first < tokens.size(); first += kFillBatch) {
      decode(tokens.subspan(first, std::min<size_t>(kFillBatch, tokens.size() - first)));
    }
  }

  // Returns llama.cpp's choice of the next token.
  llama_token record(std::span<llama_token> tokens) {
    recording_ = true;
    decode(tokens);
    recording_ = false;
    if (!request_.computes()) {
      recorder_.end_pass(nullptr);
      decode(tokens);  // an abandoned pass leaves no places taken in the cache
      return tokens.back();
    }
    const float* logits = llama_get_logits_ith(context_.get(), -1);
    recorder_.end_pass(logits);
    const int32_t count = llama_vocab_n_tokens(llama_model_get_vocab(llama_get_model(context_.get())));
    return std::max_element(logits, logits + count) - logits;
  }

  const GraphRecorder& recorder() const { return recorder_; }

 private:
  static constexpr int32_t kFillBatch = 256;

  // llama.cpp shows all nodes before it computes any, up to one for which the answer is true. It computes
  // those, and skips the rest if the second answer is false.
  bool on_node(ggml_tensor* node, bool is_before) {
    if (!recording_) return is_before && !request_.computes();
    const bool is_rounded = request_.computes() && Unrounded::applies_to(node);
    if (is_before) return recorder_.add_node(node) || is_rounded;
    is_rounded ? unrounded_.compute_again(node) : recorder_.add_result(node);
    return true;
  }

  bool abandons_pass() const { return recording_ && !request_.computes(); }

  void decode(std::span<llama_token> tokens) {
    constexpr int32_t kAbandoned = 2;
    show_llama_errors(!abandons_pass());
    const int32_t status = llama_decode(context_.get(), llama_batch_get_one(tokens.data(), tokens.size()));
    if (status != (abandons_pass() ? kAbandoned : 0)) {
      throw std::runtime_error(fmt::format("{}: llama_decode returned {}", request_.model, status));
    }
  }

  const Request& request_;
  GraphRecorder recorder_;
  Unrounded unrounded_;
  llama_context_ptr context_;
  bool recording_ = false;
};

llama_model_ptr load_on_cpu(const Request& request) {
  ggml_backend_load_all();
  llama_backend_init();
  // A BLAS would take the products out of the pass, and so out of the skipping.
  if (ggml_backend_reg_t blas = ggml_backend_reg_by_name("BLAS"); blas != nullptr && !request.computes()) {
    ggml_backend_unload(blas);
  }
  ggml_backend_dev_t no_devices = nullptr;
  llama_model_params settings = llama_model_default_params();
  settings.devices = &no_devices;
  settings.n_gpu_layers = 0;
  settings.use_extra_bufts = false;  // they would repack the weights
  llama_model_ptr model(llama_model_load_from_file(request.model.c_str(), settings));
  if (!model) throw std::invalid_argument(fmt::format("{}: llama.cpp cannot load it", request.model));
  return model;
}

void capture(const Request& request) {
  const llama_model_ptr model = load_on_cpu(request);
  std::vector<llama_token> tokens = tokens_of(request, llama_model_get_vocab(model.get()));
  Session session(request, model.get());
  session.fill_cache(std::span(tokens).first(request.context - request.batch));
  llama_token next = session.record(std::span(tokens).last(request.batch));
  const GraphRecorder& recorder = session.recorder();
  recorder.entries(request.model);  // refuses now what further steps would only repeat
  for (int32_t step = 0; step < request.steps; ++step) next = session.record({&next, 1});
  if (request.computes()) recorder.write_contents(request.contents);
  fmt::print("{}", boost::json::serialize(recorder.entries(request.model)));
}

}  // namespace
}  // namespace etsim::workloads

int main(int argc, char** argv) {
  using namespace etsim::workloads;
  show_llama_errors(true);
  try {
    if (argc != 2) throw std::invalid_argument("this program is a part of `etsim capture`");
    capture(Request(JsonDocument("the request", argv[1]).root()));
    return 0;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 2;
  }
}
