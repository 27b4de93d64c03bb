#include "runtime/os/child_jobs.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "runtime/os/interruption.hpp"
#include "runtime/os/system_call.hpp"

namespace etsim::runtime {
namespace {

struct Child {
  size_t index;
  pid_t id;
  int pipe;
};

[[noreturn]] void work(const std::function<std::string(size_t)>& job, size_t index, int pipe) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // no simulation goes on once nobody waits for it
  JobOutcome outcome;
  try {
    outcome = {true, job(index)};
  } catch (const std::exception& error) {
    outcome = {false, error.what()};
  }
  const bool sent = write(pipe, outcome.text.data(), outcome.text.size()) == std::ssize(outcome.text);
  _exit(outcome.succeeded && sent ? 0 : 1);
}

Child start(const std::function<std::string(size_t)>& job, size_t index) {
  std::array<int, 2> ends{};
  check_call(pipe(ends.data()) == 0, "cannot make a pipe");
  std::fflush(nullptr);
  const pid_t id = fork();
  check_call(id >= 0, "cannot start a process");
  if (id == 0) work(job, index, ends[1]);
  note_leftover(id);
  close(ends[1]);
  return {index, id, ends[0]};
}

// A child writes only as it ends, so the first that has something to say is as good as finished.
std::vector<Child>::iterator await_any(std::vector<Child>& children) {
  std::vector<pollfd> pipes;
  pipes.reserve(children.size());
  for (const Child& child : children) pipes.push_back({child.pipe, POLLIN, 0});
  while (poll(pipes.data(), pipes.size(), -1) < 0) check_call(errno == EINTR, "cannot wait for a process");
  size_t ready = 0;
  while (pipes[ready].revents == 0) ++ready;
  return children.begin() + ready;
}

JobOutcome collect(const Child& child) {
  JobOutcome outcome;
  std::array<char, 4096> chunk{};
  for (ssize_t count = 0; (count = read(child.pipe, chunk.data(), chunk.size())) > 0;) {
    outcome.text.append(chunk.data(), count);
  }
  close(child.pipe);
  int status = 0;
  check_call(waitpid(child.id, &status, 0) == child.id, "cannot wait for a process");
  forget_leftover(child.id);
  if (WIFSIGNALED(status)) return {false, fmt::format("its process ended: {}", strsignal(WTERMSIG(status)))};
  outcome.succeeded = WEXITSTATUS(status) == 0;
  return outcome;
}

bool fits(size_t index, const std::vector<Child>& running, const MemoryBudget& memory) {
  if (running.empty() || memory.needed_bytes.empty()) return true;
  uint64_t bytes = memory.needed_bytes[index];
  for (const Child& child : running) bytes += memory.needed_bytes[child.index];
  return bytes <= memory.available_bytes;
}

}  // namespace

std::vector<JobOutcome> run_child_jobs(size_t count, unsigned processes,
                                       const std::function<std::string(size_t)>& job,
                                       const std::function<void(size_t)>& on_progress,
                                       const MemoryBudget& memory) {
  std::vector<JobOutcome> outcomes(count);
  std::vector<Child> running;
  size_t started = 0;
  for (size_t ended = 1; ended <= count; ++ended) {
    while (started < count && running.size() < processes && fits(started, running, memory)) {
      running.push_back(start(job, started++));
    }
    const auto child = await_any(running);
    outcomes[child->index] = collect(*child);
    running.erase(child);
    on_progress(ended);
  }
  return outcomes;
}

}  // namespace etsim::runtime
