// Running the tools that etsim depends on, with no shell in between.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace etsim::runtime {

struct ProcessResult {
  int status = 0;  // the exit status, or 128 plus the signal that ended it
  std::string output;
  std::string errors;
};

// Changes to this process's environment. A variable without a value is removed.
using Environment = std::map<std::string, std::optional<std::string>>;

struct ProcessOptions {
  std::filesystem::path folder = {};  // to run in; this process's if empty
  Environment environment = {};
  std::optional<std::string> input = {};  // its standard input; this process's if absent
  bool errors_in_output = false;          // in the order in which they were written, as a log has them
};

// Finds `command[0]` on the PATH and waits for it; it does not outlive this process.
// Throws std::runtime_error if it cannot be started.
ProcessResult run_process(const std::vector<std::string>& command, const ProcessOptions& options = {});

// A fresh private folder, removed with its contents at the end of the scope.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace etsim::runtime
