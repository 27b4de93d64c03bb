#include "workloads/host_memory.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <stdexcept>
#include <string>

#include "soc/memory_map.hpp"

namespace etsim::workloads {
namespace {

constexpr uint64_t kUnlimited = std::numeric_limits<uint64_t>::max();
constexpr uint64_t kSimulatorBytes = 300'000'000;  // the chip's caches, scratchpads and harts

uint64_t system_available_bytes() {
  std::ifstream file("/proc/meminfo");
  uint64_t kibibytes = 0;
  for (std::string word; file >> word;) {
    if (word == "MemAvailable:" && file >> kibibytes) return kibibytes * 1024;
  }
  return kUnlimited;
}

// Containers and Slurm jobs have such a limit, on their own group or on one above it.
uint64_t control_group_bytes() {
  uint64_t least = kUnlimited;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::filesystem::path group = line.substr(3);; group = group.parent_path()) {
      std::ifstream limit("/sys/fs/cgroup" / group.relative_path() / "memory.max");
      if (uint64_t bytes = 0; limit >> bytes) least = std::min(least, bytes);
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

uint64_t process_limit(int resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : kUnlimited;
}

}  // namespace

uint64_t available_host_bytes() {
  return std::min({system_available_bytes(), control_group_bytes(), process_limit(RLIMIT_DATA),
                   process_limit(RLIMIT_AS)});
}

uint64_t needed_host_bytes(const Trace& trace) {
  uint64_t bytes = kSimulatorBytes;
  for (const runtime::Tensor& tensor : trace.graph.tensors) {
    if (!tensor.view_of) bytes += tensor.bytes();
  }
  return bytes;
}

void check_fits(const Trace& trace, uint64_t available_bytes) {
  const uint64_t needed = needed_host_bytes(trace);
  const uint64_t tensor_bytes = needed - kSimulatorBytes;
  const std::string_view way_out = trace.layers > 1 ? "; run fewer layers with --layers N" : "";
  if (tensor_bytes > soc::kDramBytes) {
    throw std::runtime_error(fmt::format("{} has {:.1f} GB of tensors, and the card holds {:.1f} GB{}",
                                         trace.name, tensor_bytes / 1e9, soc::kDramBytes / 1e9, way_out));
  }
  if (needed > available_bytes) {
    throw std::runtime_error(
        fmt::format("{} needs about {:.1f} GB of host memory, and {:.1f} GB are available{}", trace.name,
                    needed / 1e9, available_bytes / 1e9, way_out));
  }
}

}  // namespace etsim::workloads
