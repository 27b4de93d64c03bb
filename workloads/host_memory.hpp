// Refuses work that would not fit the host, before the kernel's out-of-memory killer does.
#pragma once

#include <cstdint>

#include "workloads/trace.hpp"

namespace etsim::workloads {

// The least of what the system has free, what the control group allows and the process's own limits.
uint64_t available_host_bytes();

uint64_t needed_host_bytes(const Trace& trace);

// Throws std::runtime_error with the estimate and the way out.
void check_fits(const Trace& trace, uint64_t available_bytes);

}  // namespace etsim::workloads
