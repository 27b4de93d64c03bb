#include "soc/support/worker_pool.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <utility>

#include "soc/isa/host_simd.hpp"
#include "soc/memory_map.hpp"

namespace etsim::soc {
namespace {

// A window's serial part is shorter than a sleep and a wake-up.
void await_change(const std::atomic<uint32_t>& value, uint32_t old) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
  while (value.load(std::memory_order_acquire) == old) {
    if (std::chrono::steady_clock::now() > deadline) value.wait(old);
  }
}

}  // namespace

WorkerPool::WorkerPool(unsigned threads) : threads_(std::clamp(threads, 1U, kShires)), preferred_(threads_) {
  for (unsigned shire = 0; shire <= kMasterShire; ++shire)
    preferred_[shire % threads_] |= uint64_t{1} << shire;
  try {
    for (unsigned worker = 1; worker < threads_; ++worker)
      workers_.emplace_back([this, worker] { serve(worker); });
  } catch (...) {
    dismiss();  // or those that did start would be waited for for ever
    throw;
  }
}

WorkerPool::~WorkerPool() { dismiss(); }

void WorkerPool::dismiss() {
  stopping_ = true;
  ++round_;
  round_.notify_all();
}

void WorkerPool::run(uint64_t shires, const Job& job, bool worth_sharing) {
  if (threads_ == 1 || !worth_sharing || std::popcount(shires) < 2) {
    const isa::simd::ChipRounding rounding;
    for (; shires != 0; shires &= shires - 1) job(std::countr_zero(shires));
    return;
  }
  job_ = &job;
  unfinished_ = std::popcount(shires);
  unclaimed_ = shires;
  ++round_;
  round_.notify_all();
  work(0);
  for (uint32_t left = unfinished_; left != 0; left = unfinished_) await_change(unfinished_, left);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void WorkerPool::serve(unsigned worker) {
  for (uint32_t round = 0;;) {
    await_change(round_, round);
    round = round_;
    if (stopping_) return;
    work(worker);
  }
}

void WorkerPool::work(unsigned worker) {
  const isa::simd::ChipRounding rounding;
  uint32_t finished = 0;
  for (uint64_t open = unclaimed_; open != 0; open = unclaimed_) {
    const uint64_t own = open & preferred_[worker];
    const uint64_t shire = own != 0 ? own & -own : std::bit_floor(open);
    if ((unclaimed_.fetch_and(~shire) & shire) == 0) continue;
    try {
      (*job_)(std::countr_zero(shire));
    } catch (...) {
      const std::lock_guard lock(failure_mutex_);
      failure_ = std::current_exception();
    }
    ++finished;
  }
  if (finished == 0) return;
  unfinished_ -= finished;
  unfinished_.notify_one();
}

}  // namespace etsim::soc
