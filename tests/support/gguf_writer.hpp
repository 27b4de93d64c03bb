// Writes GGUF files, and among them llama models with seeded weights.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "runtime/graph/graph.hpp"

namespace etsim::test {

class GgufWriter {
 public:
  void add_key(const std::string& key, uint16_t value);
  void add_key(const std::string& key, uint32_t value);
  void add_key(const std::string& key, float value);
  void add_key(const std::string& key, const std::string& value);
  void add_key(const std::string& key, const std::vector<std::string>& values);
  void add_key(const std::string& key, const std::vector<int32_t>& values);

  // Without contents the tensor is a hole in the file, which takes no room on the disk.
  void add_tensor(const std::string& name, runtime::Type type, const runtime::Shape& ne,
                  std::string contents = {});

  std::filesystem::path write(const std::filesystem::path& path) const;

 private:
  void begin_key(const std::string& key, uint32_t type);

  uint64_t key_count_ = 0;
  uint64_t data_bytes_ = 0;
  std::string keys_;
  std::string tensors_;
  std::vector<std::pair<uint64_t, std::string>> contents_;  // with their offsets
};

struct ModelShape {
  std::string architecture = "llama";
  uint32_t layers = 2;
  uint32_t width = 64;
  uint32_t heads = 2;
  uint32_t key_heads = 1;
  uint32_t feed_forward = 96;
  uint32_t vocabulary = 96;
  float rope_base = 10000;
  bool has_rope_factors = false;
  bool has_weights = true;
  std::vector<runtime::Type> types{runtime::Type::q8_0};  // the matrices take them in turn
};

// It has no tokenizer.
GgufWriter seeded_model(const ModelShape& shape, uint32_t seed = 1);

}  // namespace etsim::test
