// A file of text that appears whole or not at all.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

namespace etsim::runtime {

class OutputFile {
 public:
  // Throws std::invalid_argument now, before a long run, if the file could not be written, or is one of
  // those that the command already reads or writes.
  explicit OutputFile(std::filesystem::path path, const std::vector<std::filesystem::path>& in_use = {});

  const std::filesystem::path& path() const { return path_; }
  void write(std::string_view text) const;
  void remove() const;  // what `write` would replace
  bool replaces_a_file() const { return old_.has_value(); }
  [[noreturn]] void refuse(std::string_view cause) const;

 private:
  std::filesystem::path path_;
  std::optional<struct stat> old_;  // of the file that it replaces, whose owner and permissions stay
};

// To standard output. Throws std::runtime_error if it did not all arrive, as on a full disk.
void print_whole(std::string_view text);

}  // namespace etsim::runtime
