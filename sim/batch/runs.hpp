// Runs of `etsim run` in child processes, whose results go to the cache.
#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "sim/batch/cache.hpp"
#include "sim/options/options.hpp"

namespace etsim::sim {

// The ELF files directly in a folder, in the order of their names.
std::vector<std::filesystem::path> elf_files(const std::filesystem::path& folder);

// Of the bytes that each ELF in or under the folder would load, by its name.
std::multimap<std::string, std::string> loaded_hashes_under(const std::filesystem::path& folder);

// A file, or a folder of kernels, as it was when a run was planned.
struct Input {
  std::string path;
  std::string sha256;

  static Input at(const std::filesystem::path& path);
};

struct Run {
  std::string
      key;  // of the command, with hashes in the place of paths: for ELFs, of the bytes that are loaded
  std::vector<std::string> command;
  std::vector<Input> inputs;
  uint64_t host_bytes = 0;
  bool afresh = false;  // it must find no launch in the cache
  std::shared_ptr<const boost::json::object> kernel_files =
      {};  // a folder's, by name, as a result lists them
};

// Reads and hashes each input once. Throws std::invalid_argument for a bad one, before anything runs.
class RunPlanner {
 public:
  explicit RunPlanner(const Options& options);

  size_t traces() const { return traces_.size(); }
  const std::string& trace_name(size_t index) const { return traces_[index].name; }
  bool is_recording(size_t index) const { return traces_[index].is_recording; }

  // `kernels` is a built-in set's name, or else a folder. The options must name the same traces.
  Run plan(const std::filesystem::path& program, size_t trace, const std::string& kernels,
           const Options& options);

 private:
  struct Trace {
    std::string name;
    std::filesystem::path path;
    uint64_t host_bytes;
    bool is_recording = false;
  };

  std::vector<Trace> traces_;
  std::map<std::filesystem::path, Input> inputs_;
  std::map<std::filesystem::path, std::shared_ptr<const boost::json::object>> kernel_files_;
};

// The traces, the configuration and the model, which no output may replace.
std::vector<std::filesystem::path> files_read(const Options& options);

// A recording's own kernels count as one.
bool is_built_in_set(const std::string& kernels);

// Throws std::invalid_argument for an option that none of these kernel sets would heed.
void check_options_apply(const Options& options, const std::vector<std::string>& kernel_sets);

// A file that cannot be read as a result does not count.
bool is_cached(const Cache& cache, const std::string& key);

// A wrong result is a result. Throws std::runtime_error if there is none, or if an input has changed.
void simulate(const Cache& cache, const Run& run, unsigned threads);

using Failures = std::map<std::string, std::string>;  // the cause, by key

// As many at a time as the cores and the memory allow.
Failures simulate_all(const Cache& cache, const std::vector<Run>& runs, const Options& options);

}  // namespace etsim::sim
