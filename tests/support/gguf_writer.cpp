#include "tests/support/gguf_writer.hpp"

#include <fstream>

#include "tests/support/graph_builder.hpp"

namespace etsim::test {
namespace {

using runtime::Type;

constexpr uint64_t kAlignment = 32;
constexpr uint32_t kString = 8;

uint64_t aligned(uint64_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

template <class Number>
std::string encoded(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string encoded(const std::string& text) { return encoded(uint64_t{text.size()}) + text; }

}  // namespace

void GgufWriter::begin_key(const std::string& key, uint32_t type) {
  ++key_count_;
  keys_ += encoded(key) + encoded(type);
}

void GgufWriter::add_key(const std::string& key, uint16_t value) {
  begin_key(key, 2);
  keys_ += encoded(value);
}

void GgufWriter::add_key(const std::string& key, uint32_t value) {
  begin_key(key, 4);
  keys_ += encoded(value);
}

void GgufWriter::add_key(const std::string& key, float value) {
  begin_key(key, 6);
  keys_ += encoded(value);
}

void GgufWriter::add_key(const std::string& key, const std::string& value) {
  begin_key(key, kString);
  keys_ += encoded(value);
}

void GgufWriter::add_key(const std::string& key, const std::vector<std::string>& values) {
  begin_key(key, 9);
  keys_ += encoded(kString) + encoded(uint64_t{values.size()});
  for (const std::string& value : values) keys_ += encoded(value);
}

void GgufWriter::add_key(const std::string& key, const std::vector<int32_t>& values) {
  begin_key(key, 9);
  keys_ += encoded(uint32_t{5}) + encoded(uint64_t{values.size()});
  for (const int32_t value : values) keys_ += encoded(value);
}

void GgufWriter::add_tensor(const std::string& name, Type type, const runtime::Shape& ne,
                            std::string contents) {
  const uint32_t dimensions = ne[2] > 1 ? 3 : 2;
  tensors_ += encoded(name) + encoded(dimensions);
  for (uint32_t i = 0; i < dimensions; ++i) tensors_ += encoded(ne[i]);
  tensors_ += encoded(type) + encoded(data_bytes_);
  contents_.emplace_back(data_bytes_, std::move(contents));
  data_bytes_ += aligned(runtime::contiguous_strides(type, ne)[3]);
}

std::filesystem::path GgufWriter::write(const std::filesystem::path& path) const {
  const std::string head = "GGUF" + encoded(uint32_t{3}) + encoded(uint64_t{contents_.size()}) +
                           encoded(key_count_) + keys_ + tensors_;
  std::ofstream file(path, std::ios::binary);
  file << head;
  for (const auto& [offset, contents] : contents_) {
    file.seekp(static_cast<std::streamoff>(aligned(head.size()) + offset)) << contents;
  }
  file.close();
  std::filesystem::resize_file(path, aligned(head.size()) + data_bytes_);
  return path;
}

GgufWriter seeded_model(const ModelShape& shape, uint32_t seed) {
  GgufWriter file;
  const std::string prefix = shape.architecture + '.';
  const uint32_t head = shape.width / shape.heads;
  file.add_key("general.architecture", shape.architecture);
  file.add_key("tokenizer.ggml.model", std::string("no_vocab"));
  file.add_key(prefix + "context_length", uint32_t{4096});
  file.add_key(prefix + "embedding_length", shape.width);
  file.add_key(prefix + "block_count", shape.layers);
  file.add_key(prefix + "feed_forward_length", shape.feed_forward);
  file.add_key(prefix + "attention.head_count", shape.heads);
  file.add_key(prefix + "attention.head_count_kv", shape.key_heads);
  file.add_key(prefix + "attention.layer_norm_rms_epsilon", 1e-5F);
  file.add_key(prefix + "rope.freq_base", shape.rope_base);
  file.add_key(prefix + "vocab_size", shape.vocabulary);

  constexpr uint32_t kExperts = 4;
  constexpr uint32_t kStateSize = 64;
  const bool has_experts = shape.architecture == "qwen3moe";
  const bool is_qwen35 = shape.architecture == "qwen35";
  const uint32_t value_heads = shape.width / kStateSize;
  if (has_experts) {
    file.add_key(prefix + "expert_count", kExperts);
    file.add_key(prefix + "expert_used_count", uint32_t{2});
    file.add_key(prefix + "expert_feed_forward_length", shape.feed_forward);
  }
  if (is_qwen35) {
    file.add_key(prefix + "rope.dimension_sections", std::vector<int32_t>{3, 3, 2, 0});
    for (const auto& [key, value] : {std::pair{"rope.dimension_count", 16U},
                                     {"ssm.conv_kernel", 4},
                                     {"ssm.state_size", kStateSize},
                                     {"ssm.group_count", 2},
                                     {"ssm.time_step_rank", value_heads},
                                     {"ssm.inner_size", shape.width},
                                     {"full_attention_interval", 2}})
      file.add_key(prefix + key, value);
  }

  GraphBuilder source(seed);
  const auto add_floats = [&](const std::string& name, const runtime::Shape& ne, float unit = 1.0F / 64) {
    std::string contents;
    for (int64_t i = 0; i < ne[0] * ne[1]; ++i)
      contents += encoded(static_cast<float>(source.pick(10, 30)) * unit);
    file.add_tensor(name, Type::f32, ne, contents);
  };
  const auto add_vector = [&](const std::string& name, int64_t length) {
    add_floats(name + ".weight", {length, 1, 1, 1});
  };
  size_t matrices = 0;
  const auto add_matrix = [&](const std::string& name, int64_t columns, int64_t rows, int64_t experts = 1) {
    const runtime::Shape ne{columns, rows, experts, 1};
    const Type type = shape.types[matrices++ % shape.types.size()];
    const Bytes bytes = shape.has_weights
                            ? source.contents.at(source.tensor(ne, type, {}, type == Type::q8_0 ? 2 : 0.5))
                            : Bytes();
    file.add_tensor(name + ".weight", type, ne, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  };
  const auto add_delta_net = [&](const std::string& block) {
    const int64_t channels = 4 * kStateSize + shape.width;
    add_matrix(block + "attn_qkv", shape.width, channels);
    add_floats(block + "ssm_conv1d.weight", {4, channels, 1, 1});
    add_floats(block + "ssm_dt.bias", {value_heads, 1, 1, 1});
    add_floats(block + "ssm_a", {value_heads, 1, 1, 1}, -1.0F / 64);
    add_vector(block + "ssm_norm", kStateSize);
    for (const char* name : {"ssm_alpha", "ssm_beta"}) add_matrix(block + name, shape.width, value_heads);
    for (const char* name : {"attn_gate", "ssm_out"}) add_matrix(block + name, shape.width, shape.width);
  };
  const auto add_attention = [&](const std::string& block) {
    add_matrix(block + "attn_q", shape.width, int64_t{shape.width} * (is_qwen35 ? 2 : 1));
    add_matrix(block + "attn_output", shape.width, shape.width);
    for (const char* name : {"attn_k", "attn_v"})
      add_matrix(block + name, shape.width, head * shape.key_heads);
    if (!shape.architecture.starts_with("qwen")) return;
    for (const char* name : {"attn_q_norm", "attn_k_norm"}) add_vector(block + name, head);
  };
  add_matrix("token_embd", shape.width, shape.vocabulary);
  add_vector("output_norm", shape.width);
  if (shape.has_rope_factors) add_vector("rope_freqs", head / 2);
  for (uint32_t layer = 0; layer < shape.layers; ++layer) {
    const std::string block = "blk." + std::to_string(layer) + '.';
    for (const char* name : {"attn_norm", is_qwen35 ? "post_attention_norm" : "ffn_norm"})
      add_vector(block + name, shape.width);
    if (is_qwen35 && layer % 2 == 0) {
      add_delta_net(block);
    } else {
      add_attention(block);
    }
    if (has_experts) add_floats(block + "ffn_gate_inp.weight", {shape.width, kExperts, 1, 1});
    const auto add_feed_forward = [&](const std::string& name, int64_t columns, int64_t rows) {
      add_matrix(block + name + (has_experts ? "_exps" : ""), columns, rows, has_experts ? kExperts : 1);
    };
    if (shape.architecture != "arcee") add_feed_forward("ffn_gate", shape.width, shape.feed_forward);
    add_feed_forward("ffn_up", shape.width, shape.feed_forward);
    add_feed_forward("ffn_down", shape.feed_forward, shape.width);
  }
  return file;
}

}  // namespace etsim::test
