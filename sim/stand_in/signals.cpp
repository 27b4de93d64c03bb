#include "sim/stand_in/signals.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

namespace etsim::sim::stand_in {
namespace {

constexpr auto kPause = std::chrono::milliseconds(1);

std::atomic<int> pending_signal = 0;
std::atomic<bool> wants_to_save = false;
std::atomic<bool> holder_waits = false;
sem_t signal_has_come;
pid_t watched_process = 0;
struct sigaction programs_actions[2];

struct sigaction& programs_action(int signal) {
  return programs_actions[signal == SIGINT ? 0 : 1];
}

void pass_on(int signal) {
  sigaction(signal, &programs_action(signal), nullptr);
  sigset_t only{};
  sigset_t before{};
  sigemptyset(&only);
  sigaddset(&only, signal);
  pthread_sigmask(SIG_UNBLOCK, &only, &before);
  raise(signal);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void on_signal(int signal) {
  // A forked child has no thread that saves, and a second signal is not kept waiting.
  int none = 0;
  if (getpid() != watched_process || !pending_signal.compare_exchange_strong(none, signal))
    return pass_on(signal);
  sem_post(&signal_has_come);
}

}  // namespace

void save_on_signals(std::recursive_mutex& mutex, std::function<void(int)> save) {
  watched_process = getpid();
  sem_init(&signal_has_come, 0, 0);
  std::thread([&mutex, save = std::move(save)] {
    sigset_t all{};  // they are for the program's threads
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    for (;;) {
      if (sem_wait(&signal_has_come) != 0) continue;
      std::unique_lock held(mutex, std::defer_lock);
      wants_to_save = true;
      while (!holder_waits && !held.try_lock()) std::this_thread::sleep_for(kPause);
      wants_to_save = false;
      const int signal = pending_signal;
      save(signal);
      if (programs_action(signal).sa_handler == SIG_DFL) pass_on(signal);
      // The program's handler may end in `exit`, which needs the mutex.
      if (held) held.unlock();
      holder_waits = false;
      pass_on(signal);
      pending_signal = 0;
    }
  }).detach();
}

void intercept_signals() {
  if (pending_signal != 0) return;
  for (const int signal : {SIGINT, SIGTERM}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == on_signal || action.sa_handler == SIG_IGN) continue;
    programs_action(signal) = action;
    action.sa_handler = on_signal;
    action.sa_flags &= ~(SA_SIGINFO | SA_RESETHAND);
    sigaction(signal, &action, nullptr);
  }
}

void yield_to_signals() {
  if (!wants_to_save) return;
  for (holder_waits = true; holder_waits;) std::this_thread::sleep_for(kPause);
}

}  // namespace etsim::sim::stand_in
