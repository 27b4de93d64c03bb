#include "kernels/host/threads.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <cfenv>
#include <exception>
#include <memory>
#include <mutex>

namespace etsim::kernels::host {
namespace {

// Enough that a thread which wakes late, or shares its core, leaves its part to the others.
constexpr int64_t kRangesPerThread = 8;

class Job {
 public:
  Job(int64_t count, int64_t step, const std::function<void(int64_t, int64_t)>& work)
      : count_(count), step_(step), work_(work), unfinished_(static_cast<int>(divide_up(count, step))) {
    std::fegetenv(&environment_);
  }

  // A helper that comes after the last range was taken must not touch `work_`, which may be gone.
  void take_ranges() {
    for (int64_t first = next_.fetch_add(step_); first < count_; first = next_.fetch_add(step_)) {
      try {
        work_(first, std::min(first + step_, count_));
      } catch (...) {
        if (!failed_.exchange(true)) failure_ = std::current_exception();
      }
      if (--unfinished_ == 0) unfinished_.notify_one();
    }
  }

  // Rounds and flushes as the caller does, so that it does not matter who computes an element.
  void help() {
    std::fesetenv(&environment_);
    take_ranges();
  }

  void wait() {
    for (int left = unfinished_; left != 0; left = unfinished_) unfinished_.wait(left);
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  int64_t count_;
  int64_t step_;
  const std::function<void(int64_t, int64_t)>& work_;
  std::fenv_t environment_{};
  std::atomic<int64_t> next_ = 0;
  std::atomic<int> unfinished_;
  std::atomic<bool> failed_ = false;
  std::exception_ptr failure_;
};

unsigned thread_count = 1;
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
  const int64_t step = grain * divide_up(count, grain * kRangesPerThread * thread_count);
  const auto job = std::make_shared<Job>(count, step, work);
  const int64_t wanted = std::min<int64_t>(thread_count, divide_up(count, step)) - 1;
  for (int64_t i = 0; i < wanted; ++i) boost::asio::post(helpers(), [job] { job->help(); });
  job->take_ranges();
  job->wait();
}

}  // namespace etsim::kernels::host
