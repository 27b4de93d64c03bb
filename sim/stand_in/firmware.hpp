// Between the vendor's types and the chip's: what a launch asks of the firmware, and what that leaves for the
// host.
#pragma once

#include <runtime/Types.h>

#include "runtime/device.hpp"

namespace etsim::sim::stand_in {

// These two throw std::invalid_argument for what the card refuses.
soc::Stacks stacks_in(const runtime::Device& device, uint64_t base, uint64_t bytes, uint64_t shires);
soc::Tracing tracing_of(const runtime::Device& device, const rt::UserTrace& trace);

void fill_trace_buffer(std::span<std::byte> buffer, const soc::Tracing& tracing,
                       std::span<const soc::HartTrace> traces);

rt::StreamError stream_error(const runtime::LaunchReport& report, uint64_t cycle);
void mark_as_aborted(rt::StreamError& error);

}  // namespace etsim::sim::stand_in
