// Reading a user's file, with errors that name it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

namespace etsim::runtime {

// Throws std::invalid_argument if the file cannot be read or is longer than `max_bytes`.
std::string read_file(const std::filesystem::path& path, uint64_t max_bytes);

// For files too large to copy, such as a model. Throws std::invalid_argument if it cannot be read.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);

  std::span<const std::byte> bytes() const { return bytes_; }

 private:
  std::shared_ptr<const void> region_;
  std::span<const std::byte> bytes_;
};

}  // namespace etsim::runtime
