// The tensors of a GGUF file, or of all the parts of a split one, read without llama.cpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <map>
#include <span>
#include <string>

#include "runtime/graph/graph.hpp"
#include "runtime/os/files.hpp"

namespace etsim::workloads {

// Every refusal is a std::invalid_argument with the file, the place and the cause.
class GgufFile {
 public:
  static constexpr uint64_t kMaxEntries = 1 << 20;  // keys, and tensors

  explicit GgufFile(const std::filesystem::path& path);

  const std::vector<std::filesystem::path>& paths() const { return paths_; }
  std::string sha256() const;  // of a split file, that of its parts' hashes in a row
  bool holds(const std::string& name) const { return tensors_.contains(name); }

  // Of the tensor with the same name, which must have the same type and shape.
  std::span<const std::byte> contents(const runtime::Tensor& tensor) const;

 private:
  struct Entry {
    uint32_t type = 0;
    runtime::Shape ne{1, 1, 1, 1};
    uint64_t offset = 0;
    size_t part = 0;
  };

  uint64_t add_part(const std::filesystem::path& path);  // returns how many parts there are

  std::string name_;
  std::vector<std::filesystem::path> paths_;
  std::deque<runtime::MappedFile> files_;
  std::map<std::string, Entry> tensors_;
  std::vector<std::span<const std::byte>> data_;
};

}  // namespace etsim::workloads
