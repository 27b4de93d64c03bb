#include "kernels/host/threads.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <cfenv>
#include <chrono>
#include <exception>
#include <latch>
#include <memory>
#include <mutex>

namespace etsim::kernels::host {
namespace {

unsigned thread_count = 1;

class Job {
 public:
  Job(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& work)
      : count_(count), grain_(grain), work_(work), unfinished_(count) {
    std::fegetenv(&environment_);
  }

  // Ranges shrink, so that the threads finish together however late they woke. A helper that comes after the
  // last range was taken must not touch `work_`, which may be gone.
  void take_ranges() {
    for (int64_t first = next_; first < count_; first = next_) {
      const int64_t end = std::min(first + grain_ * divide_up(count_ - first, grain_ * parts_), count_);
      if (!next_.compare_exchange_weak(first, end)) continue;
      try {
        work_(first, end);
      } catch (...) {
        if (!failed_.exchange(true)) failure_ = std::current_exception();
      }
      if ((unfinished_ -= end - first) == 0) finished_.count_down();
    }
  }

  // Rounds and flushes as the caller does, so that it does not matter who computes an element.
  void help() {
    std::fesetenv(&environment_);
    take_ranges();
  }

  // The last ranges are short: they usually end sooner than a sleeping thread could be woken.
  void wait() {
    const auto patience = std::chrono::steady_clock::now() + std::chrono::microseconds(50);
    while (!finished_.try_wait() && std::chrono::steady_clock::now() < patience) {
    }
    finished_.wait();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  int64_t count_;
  int64_t grain_;
  int64_t parts_ = int64_t{2} * thread_count;
  const std::function<void(int64_t, int64_t)>& work_;
  std::fenv_t environment_{};
  std::atomic<int64_t> next_ = 0;
  std::atomic<int64_t> unfinished_;
  std::latch finished_{1};
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
};

std::mutex pool_mutex;
std::unique_ptr<boost::asio::thread_pool> pool;

// A forked child has none of the pool's threads, so it can neither use nor destroy it.
void abandon_pool_in_children() {
  pthread_atfork([] { pool_mutex.lock(); }, [] { pool_mutex.unlock(); },
                 [] {
                   [[maybe_unused]] const auto* abandoned = pool.release();
                   pool_mutex.unlock();
                 });
}

boost::asio::thread_pool& helpers() {
  static std::once_flag once;
  std::call_once(once, abandon_pool_in_children);
  const std::lock_guard lock(pool_mutex);
  if (!pool) pool = std::make_unique<boost::asio::thread_pool>(thread_count - 1);
  return *pool;
}

}  // namespace

void set_threads(unsigned count) {
  count = std::max(count, 1U);
  const std::lock_guard lock(pool_mutex);
  if (count != thread_count) pool.reset();
  thread_count = count;
}

unsigned threads() { return thread_count; }

void share(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& work) {
  if (count <= 0) return;
  if (thread_count == 1 || count <= grain) return work(0, count);
  const auto job = std::make_shared<Job>(count, grain, work);
  const int64_t wanted = std::min<int64_t>(thread_count, divide_up(count, grain)) - 1;
  for (int64_t i = 0; i < wanted; ++i) boost::asio::post(helpers(), [job] { job->help(); });
  job->take_ranges();
  job->wait();
}

}  // namespace etsim::kernels::host
