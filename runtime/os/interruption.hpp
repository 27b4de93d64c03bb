// What Ctrl-C, and the other signals that ask a program to end, clear away first.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <filesystem>
#include <variant>

namespace etsim::runtime {

// A child process, or a temporary file or folder.
using Leftover = std::variant<pid_t, std::filesystem::path>;

// From now on such a signal ends the noted children with their descendants, removes the noted paths, and
// then ends the program as it would have. For `main` to call: a library leaves signals to its program.
void clear_up_on_interruption();

void note_leftover(const Leftover& leftover);
void forget_leftover(const Leftover& leftover);

// Puts those signals off until the end of the scope, so that none comes between making a leftover and noting
// it.
class Uninterrupted {
 public:
  Uninterrupted();
  ~Uninterrupted();
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;

 private:
  sigset_t before_{};
};

}  // namespace etsim::runtime
