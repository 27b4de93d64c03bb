#include "runtime/os/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "runtime/os/files.hpp"
#include "runtime/os/interruption.hpp"
#include "runtime/os/system_call.hpp"

namespace etsim::runtime {
namespace {

// A file with no name, so that neither a kill nor a full disk matters to it.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view contents = {}) : descriptor_(memfd_create("etsim", MFD_CLOEXEC)) {
    check_call(descriptor_ >= 0 && (contents.empty() || pwrite(descriptor_, contents.data(), contents.size(),
                                                               0) == std::ssize(contents)),
               "cannot make a file in memory");
  }
  ~MemoryFile() { close(descriptor_); }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;

  bool become(int stream) const { return dup2(descriptor_, stream) == stream; }
  std::string contents() const {
    constexpr uint64_t kMaxOutputBytes = uint64_t{256} << 20;
    return read_file(fmt::format("/proc/self/fd/{}", descriptor_), kMaxOutputBytes);
  }

 private:
  int descriptor_;
};

std::vector<std::string> changed_environment(const Environment& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!changes.contains(std::string(*entry, std::strcspn(*entry, "=")))) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : changes) {
    if (value) entries.push_back(name + "=" + *value);
  }
  return entries;
}

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

ProcessResult run_process(const std::vector<std::string>& command, const ProcessOptions& options) {
  const MemoryFile input(options.input.value_or(""));
  const MemoryFile output;
  const MemoryFile errors;
  const std::vector<std::string> environment = changed_environment(options.environment);
  const std::vector<char*> arguments = pointers_to(command);
  const std::vector<char*> variables = pointers_to(environment);

  // The child sends errno through this pipe if it cannot start the program. posix_spawn would do that too,
  // but cannot tie the child's life to ours.
  std::array<int, 2> ends{};
  check_call(pipe2(ends.data(), O_CLOEXEC) == 0, "cannot make a pipe");
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if ((!options.input || input.become(STDIN_FILENO)) && output.become(STDOUT_FILENO) &&
        (options.errors_in_output ? output : errors).become(STDERR_FILENO) &&
        (options.folder.empty() || chdir(options.folder.c_str()) == 0)) {
      execvpe(arguments[0], arguments.data(), variables.data());
    }
    _exit(write(ends[1], &errno, sizeof(int)) < 0 ? 126 : 127);
  }
  int error = errno;
  if (child > 0) note_leftover(child);
  close(ends[1]);
  const bool started = child > 0 && read(ends[0], &error, sizeof error) <= 0;
  close(ends[0]);

  int status = 0;
  while (child > 0 && waitpid(child, &status, 0) < 0) check_call(errno == EINTR, command[0]);
  forget_leftover(child);
  if (!started) throw std::runtime_error(fmt::format("cannot run {}: {}", command[0], std::strerror(error)));
  return {.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          .output = output.contents(),
          .errors = errors.contents()};
}

TemporaryFolder::TemporaryFolder() {
  const Uninterrupted scope;
  std::string name = std::filesystem::temp_directory_path() / "etsim-XXXXXX";
  const bool made = mkdtemp(name.data()) != nullptr;
  check_call(made, "cannot make the temporary folder " + name);
  path_ = name;
  note_leftover(path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;  // a destructor has nobody to tell
  std::filesystem::remove_all(path_, ignored);
  forget_leftover(path_);
}

}  // namespace etsim::runtime
