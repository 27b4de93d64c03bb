// A folder of entries by key, with a limit on its size. An entry appears whole, by a rename, and carries a
// checksum, so any number of processes and hosts may share the folder.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "runtime/os/digest.hpp"

namespace etsim::runtime {

class EntryCache {
 public:
  // `warn` is told once if the folder cannot be written. Nothing is then kept.
  EntryCache(std::filesystem::path folder, uint64_t most_bytes, std::function<void(const std::string&)> warn)
      : folder_(std::move(folder)), most_bytes_(most_bytes), warn_(std::move(warn)) {}

  // A damaged entry is absent.
  std::optional<std::string> find(const Digest& key) const;
  // Evicts the least recently used to make room. One that would take over an eighth is not kept.
  void keep(const Digest& key, std::string_view bytes);

 private:
  std::filesystem::path path_of(const Digest& key) const;
  void make_room();

  std::filesystem::path folder_;
  uint64_t most_bytes_;
  std::function<void(const std::string&)> warn_;
  uint64_t room_ = 0;  // what may be written before the folder is counted again
};

}  // namespace etsim::runtime
