#include "sim/batch/cache.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstdlib>
#include <deque>
#include <set>
#include <sstream>
#include <stdexcept>
#include <system_error>

#include "runtime/os/files.hpp"
#include "runtime/os/hash.hpp"
#include "runtime/os/interruption.hpp"
#include "runtime/os/output_file.hpp"
#include "sim/options/data_folder.hpp"
#include "sim/text/printable.hpp"

namespace etsim::sim {
namespace fs = std::filesystem;
namespace {

void make_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) throw std::system_error(error, "cannot make the cache's folder " + path.string());
}

fs::path lock_file(const fs::path& folder) { return folder.string() + ".lock"; }

// Returns -1 if the folder is another's. Children inherit the descriptor on purpose.
int try_to_lock(const fs::path& folder) {
  const int descriptor = open(lock_file(folder).c_str(), O_RDWR | O_CREAT, 0666);
  if (descriptor >= 0 && flock(descriptor, LOCK_EX | LOCK_NB) == 0) return descriptor;
  const int error = errno;
  if (descriptor >= 0) close(descriptor);
  if (error == EWOULDBLOCK) return -1;
  throw std::system_error(error, std::generic_category(), "cannot lock " + lock_file(folder).string());
}

// Closing alone would leave the lock with any daemon that a build started.
void unlock(int descriptor) {
  flock(descriptor, LOCK_UN);
  close(descriptor);
}

bool discard(const fs::path& folder) {
  std::error_code error;
  fs::remove_all(folder, error);
  return !error;
}

}  // namespace

std::string hash_of(const fs::path& path) {
  if (!fs::is_directory(path)) return runtime::sha256(runtime::MappedFile(path).bytes());
  std::set<fs::path> files;
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(path, fs::directory_options::follow_directory_symlink)) {
    if (entry.is_regular_file()) files.insert(entry.path());
  }
  std::vector<std::string> facts;
  for (const fs::path& file : files)
    facts.insert(facts.end(), {file.lexically_relative(path), hash_of(file)});
  return key_of(facts);
}

std::string key_of(const std::vector<std::string>& facts) {
  std::string text;
  for (const std::string& fact : facts) text += fmt::format("{}:{}", fact.size(), fact);
  return runtime::sha256(text);
}

Cache::Cache(const std::optional<std::string>& folder) {
  const std::optional<fs::path> found = cache_folder(folder);
  if (!found) throw std::invalid_argument("HOME is not set, so the cache needs --cache FOLDER");
  root_ = *found;
}

fs::path Cache::section(std::string_view name) const {
  fs::path path = root_ / name;
  // A cache inside a checkout must not count as uncommitted work. The folder may hold the user's files too,
  // so only our own names are ignored.
  if (const fs::path ignore = path / ".gitignore"; !fs::exists(ignore)) {
    make_folder(path);
    const std::vector<std::string_view> any_key(key_of({}).size(), "[0-9a-f]");
    runtime::OutputFile(ignore).write(fmt::format("/.gitignore\n/{}.*\n/etsim-*/\n", fmt::join(any_key, "")));
  }
  return path;
}

std::string Cache::excerpt_of_log(const std::string& key, std::string_view log) const {
  constexpr size_t kLines = 40;
  constexpr size_t kLongestLine = 400;
  std::deque<std::string> lines;
  std::istringstream text{std::string(log)};
  for (std::string line; std::getline(text, line);) {
    lines.push_back("  | " + printable(line.substr(0, kLongestLine)) + "\n");
    if (lines.size() > kLines) lines.pop_front();
  }
  try {
    const runtime::OutputFile file(section("logs") / (key + ".log"));
    file.write(log);
    return fmt::format("{}  The whole log is {}", fmt::join(lines, ""), printable(file.path().string()));
  } catch (const std::exception& error) {
    return fmt::format("{}  The whole log is lost: {}", fmt::join(lines, ""), error.what());
  }
}

Workspace::Workspace(const Cache& cache, Contents contents) : contents_(contents) {
  // On some shared file systems a lock holds only within one host.
  utsname host{};
  uname(&host);
  const bool kept = contents == Contents::kept;
  const fs::path parent =
      cache.section(kept ? "build-trees" : "workspaces") / fmt::format("etsim-{}", host.nodename);
  make_folder(parent);

  // The first free folder is ours: the same path from run to run suits compiler caches. The later ones are
  // visited to clear away what killed runs left.
  for (unsigned number = 0;; ++number) {
    const fs::path folder = parent / std::to_string(number);
    if (lock_ >= 0 && (kept || !fs::exists(lock_file(folder)))) break;
    const int lock = try_to_lock(folder);
    if (lock < 0) continue;
    if ((kept || discard(folder)) && lock_ < 0) {
      lock_ = lock;
      path_ = folder;
    } else {
      unlock(lock);
    }
  }
  if (!kept) runtime::note_leftover(path_);
  make_folder(path_);
}

Workspace::~Workspace() {
  if (contents_ == Contents::discarded) discard(path_);
  runtime::forget_leftover(path_);
  unlock(lock_);
}

}  // namespace etsim::sim
