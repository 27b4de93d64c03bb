// A file of text that appears whole or not at all.
#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "sim/options/input_kind.hpp"

namespace etsim::sim {

class OutputFile {
 public:
  // Throws std::invalid_argument now, before a long run, if the file could not be written, or is one of
  // those that the command already reads or writes, or is an input of another kind than it will hold.
  OutputFile(std::filesystem::path path, const std::vector<std::filesystem::path>& in_use,
             InputKind holds = InputKind::none);

  const std::filesystem::path& path() const { return path_; }
  void write(std::string_view text) const;
  void remove() const;  // what `write` would replace

 private:
  [[noreturn]] void refuse(std::string_view cause) const;

  std::filesystem::path path_;
  std::optional<struct stat> old_;  // of the file that it replaces, whose owner and permissions stay
};

// To standard output. Throws std::runtime_error if it did not all arrive, as on a full disk.
void print_whole(std::string_view text);

}  // namespace etsim::sim
