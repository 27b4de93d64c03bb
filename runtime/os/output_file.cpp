#include "runtime/os/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <random>
#include <stdexcept>

#include "runtime/os/interruption.hpp"

namespace etsim::runtime {
namespace fs = std::filesystem;
namespace {

bool is_standard_output(const fs::path& path) {
  std::error_code absent;
  return fs::equivalent(path, "/dev/stdout", absent);
}

// Renaming over a pipe or a device would replace it.
bool is_stream(const fs::path& path) { return fs::is_other(fs::status(path)); }

fs::path resolved(const fs::path& path) { return fs::weakly_canonical(fs::absolute(path)); }

// The group may be one that only root can give; then it gets none of the old one's rights.
bool take_permissions(int file, const struct stat& old) {
  const bool has_group = fchown(file, old.st_uid, old.st_gid) == 0 || fchown(file, -1, old.st_gid) == 0;
  return fchmod(file, old.st_mode & (has_group ? ACCESSPERMS : S_IRWXU | S_IRWXO)) == 0;
}

// Some file systems report a full disk only when asked to store the data.
bool write_text(const fs::path& path, std::string_view text, const std::optional<struct stat>& old = {}) {
  const int descriptor =
      open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, old ? S_IRUSR | S_IWUSR : DEFFILEMODE);
  FILE* const file = descriptor >= 0 ? fdopen(descriptor, "wb") : nullptr;
  if (file == nullptr) return false;
  // A file system without permissions refuses to set them, and then there are none to lose.
  const bool written = (!old || take_permissions(descriptor, *old) || errno == EPERM || errno == ENOTSUP) &&
                       std::fwrite(text.data(), 1, text.size(), file) == text.size() &&
                       std::fflush(file) == 0 && (is_stream(path) || fsync(descriptor) == 0);
  return std::fclose(file) == 0 && written;
}

// Returns errno, or 0.
int replace(const fs::path& target, std::string_view text, const std::optional<struct stat>& old) {
  // Hosts that share a folder may have equal process ids.
  const fs::path partial =
      target.parent_path() / fmt::format(".etsim-{}-{:08x}.partial", getpid(), std::random_device()());
  note_leftover(partial);
  const bool replaced = write_text(partial, text, old) && std::rename(partial.c_str(), target.c_str()) == 0;
  const int error = replaced ? 0 : errno;
  if (!replaced) std::remove(partial.c_str());
  forget_leftover(partial);
  return error;
}

}  // namespace

OutputFile::OutputFile(fs::path path, const std::vector<fs::path>& in_use) : path_(std::move(path)) {
  if (!path_.has_filename() || fs::is_directory(path_)) refuse("it is not a file's name");
  if (is_stream(path_)) return;
  if (access((resolved(path_).parent_path() / "").c_str(), W_OK) != 0) refuse(std::strerror(errno));
  std::error_code absent;
  for (const fs::path& other : in_use) {
    if (!other.empty() && !is_stream(other) &&
        (resolved(other) == resolved(path_) || fs::equivalent(other, path_, absent))) {
      refuse("this command already reads or writes it");
    }
  }
  struct stat old {};
  if (!is_standard_output(path_) && stat(path_.c_str(), &old) == 0) old_ = old;
}

void OutputFile::write(std::string_view text) const {
  std::fflush(stdout);
  if (is_standard_output(path_)) {
    print_whole(text);  // replacing the file would lose the report that is already in it
  } else if (is_stream(path_)) {
    if (!write_text(path_, text)) refuse(std::strerror(errno));
  } else {
    if (const int error = replace(resolved(path_), text, old_)) refuse(std::strerror(error));
  }
}

void OutputFile::remove() const {
  if (!is_standard_output(path_) && !is_stream(path_)) fs::remove(resolved(path_));
}

void OutputFile::refuse(std::string_view cause) const {
  throw std::invalid_argument(fmt::format("{}: cannot write: {}", path_.string(), cause));
}

void print_whole(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::runtime_error(fmt::format("standard output: cannot write: {}", std::strerror(errno)));
  }
}

}  // namespace etsim::runtime
