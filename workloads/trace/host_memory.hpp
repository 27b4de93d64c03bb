// Refuses work that would not fit the host, before the kernel's out-of-memory killer does.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "workloads/trace/trace.hpp"

namespace etsim::workloads {

// The least of what the system has free, what the control group allows and the process's own limits.
uint64_t available_host_bytes();

// Of this process's groups and those above them, in either version. `root` stands for "/".
uint64_t control_group_bytes(const std::filesystem::path& root = "/");

// `validated` adds the copies of a launch's result that checking it takes.
uint64_t needed_host_bytes(const Trace& trace, bool validated = true);

inline constexpr uint64_t kSimulatorBytes = 300'000'000;  // the chip's caches, scratchpads and harts

// These throw std::runtime_error with the estimate and the way out.
void check_fits(const Trace& trace, uint64_t available_bytes, bool validated = false);
void check_fits(std::string_view name, uint64_t needed, uint64_t available_bytes,
                std::string_view way_out = {});
// `ulimit -v` and `ulimit -d` also count what is mapped but never touched.
void check_mappable(std::string_view name, uint64_t work_bytes, std::string_view way_out = {});

}  // namespace etsim::workloads
