// The tensors of a GGUF file, read without llama.cpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>

#include "runtime/os/files.hpp"
#include "runtime/graph/graph.hpp"

namespace etsim::workloads {

// Every refusal is a std::invalid_argument with the file, the place and the cause.
class GgufFile {
 public:
  static constexpr uint64_t kMaxEntries = 1 << 20;  // keys, and tensors

  explicit GgufFile(const std::filesystem::path& path);

  std::span<const std::byte> bytes() const { return file_.bytes(); }
  bool holds(const std::string& name) const { return tensors_.contains(name); }

  // Of the tensor with the same name, which must have the same type and shape.
  std::span<const std::byte> contents(const runtime::Tensor& tensor) const;

 private:
  struct Entry {
    uint32_t type = 0;
    runtime::Shape ne{1, 1, 1, 1};
    uint64_t offset = 0;
  };

  std::string name_;
  runtime::MappedFile file_;
  std::map<std::string, Entry> tensors_;
  std::span<const std::byte> data_;
};

}  // namespace etsim::workloads
