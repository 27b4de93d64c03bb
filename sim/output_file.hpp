// A file of text that appears whole or not at all.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace etsim::sim {

class OutputFile {
 public:
  // Throws std::invalid_argument now, before a long run, if the file could not be written, or is one of
  // those that the command already reads or writes.
  OutputFile(std::filesystem::path path, const std::vector<std::filesystem::path>& in_use);

  const std::filesystem::path& path() const { return path_; }
  void write(std::string_view text) const;

 private:
  [[noreturn]] void refuse(std::string_view cause) const;

  std::filesystem::path path_;
};

// To standard output. Throws std::runtime_error if it did not all arrive, as on a full disk.
void print_whole(std::string_view text);

}  // namespace etsim::sim
