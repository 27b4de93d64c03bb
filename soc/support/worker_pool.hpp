// Host threads that share out the shires, window after window.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace etsim::soc {

class WorkerPool {
 public:
  using Job = std::function<void(unsigned shire)>;

  // The caller is one of the threads.
  explicit WorkerPool(unsigned threads);
  ~WorkerPool();
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;

  // Calls the job for each shire in the mask, under the chip's floating-point modes, and waits for all.
  void run(uint64_t shires, const Job& job, bool worth_sharing);

 private:
  void dismiss();
  void serve(unsigned worker);
  void work(unsigned worker);

  unsigned threads_;
  std::vector<uint64_t> preferred_;  // a thread keeps its shires, whose state is in its core's cache
  const Job* job_ = nullptr;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  alignas(64) std::atomic<uint64_t> unclaimed_ = 0;
  alignas(64) std::atomic<uint32_t> unfinished_ = 0;
  alignas(64) std::atomic<uint32_t> round_ = 0;
  std::atomic<bool> stopping_ = false;
  std::vector<std::jthread> workers_;
};

}  // namespace etsim::soc
