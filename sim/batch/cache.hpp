// The folder where results are kept under the hash of all that decides them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace etsim::sim {

// Of a file's bytes, or of the names and bytes of all the files under a folder.
std::string hash_of(const std::filesystem::path& path);

// Different lists of facts give different keys.
std::string key_of(const std::vector<std::string>& facts);

// An entry appears by a rename, whole or not at all, so any number of processes and hosts may share a cache.
class Cache {
 public:
  // Without a folder: $ETSIM_CACHE, or else etsim in the user's cache folder.
  explicit Cache(const std::optional<std::string>& folder);

  const std::filesystem::path& root() const { return root_; }
  std::filesystem::path section(std::string_view name) const;  // makes it
  std::filesystem::path result(const std::string& key) const { return section("results") / (key + ".json"); }

  // Saves a failed command's log, and returns its end and where the whole is.
  std::string excerpt_of_log(const std::string& key, std::string_view log) const;

 private:
  std::filesystem::path root_;
};

// A folder in the cache that belongs to this process and its children. It is theirs by a lock, which the
// kernel drops when the last of them dies, so whatever a killed run left is known to be stale.
class Workspace {
 public:
  enum class Contents { discarded, kept };  // the latter is for a build tree that later runs go on with

  explicit Workspace(const Cache& cache, Contents contents = Contents::discarded);
  ~Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  Contents contents_;
  int lock_ = -1;
};

}  // namespace etsim::sim
