// The handler may have stopped its thread inside malloc, so nothing that it calls allocates.
#include "runtime/os/interruption.hpp"

#include <fcntl.h>
#include <fmt/compile.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <mutex>
#include <vector>

namespace etsim::runtime {
namespace {

constexpr std::array kSignals{SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ};
constexpr int kMillisecondsForChildren = 1000;

struct Entry {
  pid_t owner;  // a forked child has a copy of its parent's entries
  Leftover leftover;

  bool operator==(const Entry&) const = default;
};

// Never destroyed, since a signal may come while the program exits.
std::vector<Entry>& entries() {
  static auto* const all = new std::vector<Entry>;
  return *all;
}

// For programs that start children from several threads. They have no handler, which could not take it.
std::mutex entries_mutex;

sigset_t all_signals() {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : kSignals) sigaddset(&set, number);
  return set;
}

template <class Kind>
void for_each_own(const auto& action) {
  for (const Entry& entry : entries()) {
    const Kind* const leftover = std::get_if<Kind>(&entry.leftover);
    if (leftover != nullptr && entry.owner == getpid()) action(*leftover);
  }
}

// A terminal signals them all, but `kill` only us, and a shell passes nothing on.
void end_with_descendants(pid_t process) {
  std::array<char, 64> name{};
  // Without FMT_COMPILE this needs a symbol of libfmt 9 that Clang and GCC mangle differently.
  fmt::format_to(name.data(), FMT_COMPILE("/proc/{0}/task/{0}/children"), process);
  std::array<char, 4096> list{};
  if (const int file = open(name.data(), O_RDONLY); file >= 0) {
    if (read(file, list.data(), list.size()) < 0) list[0] = 0;
    close(file);
  }
  kill(process, SIGTERM);
  pid_t child = 0;
  for (const char letter : list) {  // each number has a space after it
    if (letter == 0) break;
    if (letter == ' ') end_with_descendants(child);
    child = letter == ' ' ? 0 : 10 * child + (letter - '0');
  }
}

void remove_tree(const std::filesystem::path& path) {
  std::array<const char*, 5> command{"/bin/rm", "-rf", "--", path.c_str(), nullptr};
  pid_t child = 0;
  if (posix_spawn(&child, command[0], nullptr, nullptr, const_cast<char**>(command.data()), environ) == 0) {
    waitpid(child, nullptr, 0);
  }
}

void on_signal(int number) {
  // The main thread must stand still meanwhile, or it would take its children's deaths for results.
  if (gettid() != getpid()) {
    tgkill(getpid(), getpid(), number);
    return;
  }
  for_each_own<pid_t>(end_with_descendants);
  int milliseconds = 0;
  for_each_own<pid_t>([&](pid_t child) {
    while (waitpid(child, nullptr, WNOHANG) == 0 && ++milliseconds < kMillisecondsForChildren) {
      poll(nullptr, 0, 1);
    }
  });
  for_each_own<std::filesystem::path>(remove_tree);

  // Dying of the signal, and not exiting, is what makes a shell leave its loop.
  std::signal(number, SIG_DFL);
  sigset_t own;
  sigemptyset(&own);
  sigaddset(&own, number);
  pthread_sigmask(SIG_UNBLOCK, &own, nullptr);
  std::raise(number);
  _exit(128 + number);  // a container's first process ignores it
}

}  // namespace

void clear_up_on_interruption() {
  entries();
  struct sigaction action {};
  action.sa_handler = on_signal;
  action.sa_mask = all_signals();
  action.sa_flags = SA_RESTART;
  for (const int number : kSignals) {
    struct sigaction before {};
    sigaction(number, nullptr, &before);
    if (before.sa_handler != SIG_IGN) sigaction(number, &action, nullptr);  // as under nohup
  }
}

void note_leftover(const Leftover& leftover) {
  const Uninterrupted scope;
  const std::lock_guard lock(entries_mutex);
  entries().push_back({getpid(), leftover});
}

void forget_leftover(const Leftover& leftover) {
  const Uninterrupted scope;
  const std::lock_guard lock(entries_mutex);
  std::erase(entries(), Entry{getpid(), leftover});
}

Uninterrupted::Uninterrupted() {
  const sigset_t signals = all_signals();
  pthread_sigmask(SIG_BLOCK, &signals, &before_);
}

Uninterrupted::~Uninterrupted() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

}  // namespace etsim::runtime
