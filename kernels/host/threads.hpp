// The threads that the host's operations share their work among.
#pragma once

#include <cstdint>
#include <functional>

namespace etsim::kernels::host {

// Counts the calling thread, so the default of 1 starts none. No operation may be running. Results do not
// depend on the count, idle threads sleep, and a forked child starts its own.
void set_threads(unsigned count);
unsigned threads();

// Calls `work(first, end)` on ranges that together cover [0, count), and returns when all are done. Only the
// last range may be shorter than `grain`, and the others are multiples of it.
void share(int64_t count, int64_t grain, const std::function<void(int64_t, int64_t)>& work);

// The fewest items that are worth waking a thread for, if one costs about as much as copying `cost` floats.
constexpr int64_t grain_for(int64_t cost) {
  constexpr int64_t kCostOfWaking = int64_t{1} << 17;
  return cost >= kCostOfWaking ? 1 : kCostOfWaking / (cost + 1);
}

constexpr int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

}  // namespace etsim::kernels::host
