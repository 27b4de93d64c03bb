// Running the tools that etsim depends on, with no shell in between.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace etsim::runtime {

struct ProcessResult {
  int status = 0;  // the exit status, or 128 plus the signal that ended it
  std::string output;
  std::string errors;
};

// Finds `command[0]` on the PATH and waits for it. Throws std::runtime_error if it cannot be started.
ProcessResult run_process(const std::vector<std::string>& command);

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
