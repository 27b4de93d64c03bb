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

}  // namespace etsim::kernels::host
