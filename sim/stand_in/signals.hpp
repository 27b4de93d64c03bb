// Lets the result be saved when SIGINT or SIGTERM comes. The signal then takes its course: to the program's
// own handler, or to its end.
#pragma once

#include <functional>
#include <mutex>

namespace etsim::sim::stand_in {

// `save` is called on a thread of its own, while nothing else uses what `mutex` guards.
void save_on_signals(std::recursive_mutex& mutex, std::function<void(int signal)> save);

// Before each launch, since the program may set a handler at any time.
void intercept_signals();

// For whoever holds the mutex for long: lets a pending save happen now.
void yield_to_signals();

}  // namespace etsim::sim::stand_in
