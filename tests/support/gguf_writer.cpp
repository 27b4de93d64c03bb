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

void GgufWriter::add_tensor(const std::string& name, Type type, const runtime::Shape& ne,
                            std::string contents) {
  tensors_ += encoded(name) + encoded(uint32_t{2}) + encoded(ne[0]) + encoded(ne[1]) + encoded(type) +
              encoded(data_bytes_);
  contents_.emplace_back(data_bytes_, std::move(contents));
  data_bytes_ += aligned(runtime::contiguous_strides(type, ne)[2]);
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

  GraphBuilder source(seed);
  const auto add_vector = [&](const std::string& name, int64_t length) {
    std::string contents;
    for (int64_t i = 0; i < length; ++i) contents += encoded(static_cast<float>(source.pick(10, 30)) / 64);
    file.add_tensor(name + ".weight", Type::f32, {length, 1, 1, 1}, contents);
  };
  const auto add_matrix = [&](const std::string& name, int64_t columns, int64_t rows) {
    const runtime::Shape ne{columns, rows, 1, 1};
    const Bytes bytes = shape.has_weights ? source.contents.at(source.tensor(ne, Type::q8_0)) : Bytes();
    file.add_tensor(name + ".weight", Type::q8_0, ne,
                    {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  };
  add_matrix("token_embd", shape.width, shape.vocabulary);
  add_vector("output_norm", shape.width);
  if (shape.has_rope_factors) add_vector("rope_freqs", head / 2);
  for (uint32_t layer = 0; layer < shape.layers; ++layer) {
    const std::string block = "blk." + std::to_string(layer) + '.';
    for (const char* name : {"attn_norm", "ffn_norm"}) add_vector(block + name, shape.width);
    for (const char* name : {"attn_q", "attn_output"}) add_matrix(block + name, shape.width, shape.width);
    for (const char* name : {"attn_k", "attn_v"})
      add_matrix(block + name, shape.width, head * shape.key_heads);
    if (shape.architecture != "arcee") add_matrix(block + "ffn_gate", shape.width, shape.feed_forward);
    add_matrix(block + "ffn_up", shape.width, shape.feed_forward);
    add_matrix(block + "ffn_down", shape.feed_forward, shape.width);
    if (shape.architecture != "qwen3") continue;
    for (const char* name : {"attn_q_norm", "attn_k_norm"}) add_vector(block + name, head);
  }
  return file;
}

}  // namespace etsim::test
