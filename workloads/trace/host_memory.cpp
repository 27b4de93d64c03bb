#include "workloads/trace/host_memory.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>

#include "soc/memory_map.hpp"

namespace etsim::workloads {
namespace {

constexpr uint64_t kUnlimited = std::numeric_limits<uint64_t>::max();
constexpr uint64_t kMappedChipBytes =
    250'000'000;  // the same, the stacks and the firmware, without the program

// A line such as "MemAvailable: 1024 kB".
std::optional<uint64_t> listed_bytes(const char* path, std::string_view label) {
  std::ifstream file(path);
  uint64_t kibibytes = 0;
  for (std::string word; file >> word;) {
    if (word == label && file >> kibibytes) return kibibytes * 1024;
  }
  return std::nullopt;
}

uint64_t least_limit(const std::filesystem::path& mount, std::filesystem::path group, const char* file) {
  uint64_t least = kUnlimited;
  for (;; group = group.parent_path()) {
    std::ifstream limit(mount / group.relative_path() / file);
    if (uint64_t bytes = 0; limit >> bytes) least = std::min(least, bytes);
    if (!group.has_relative_path()) return least;
  }
}

uint64_t process_limit(int resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : kUnlimited;
}

uint64_t tensor_bytes(const runtime::Graph& graph) {
  uint64_t bytes = 0;
  for (const runtime::Tensor& tensor : graph.tensors) {
    if (!tensor.view_of) bytes += tensor.bytes();
  }
  return bytes;
}

// Two copies of the block that a launch writes to, and the written rows from the chip and from a reference.
uint64_t validation_bytes(const runtime::Graph& graph) {
  uint64_t most = 0;
  for (const runtime::Node& node : graph.nodes) {
    if (graph.has_no_work(node)) continue;
    const runtime::Tensor& result = graph.tensors[node.result];
    const int64_t written = (node.op == "SET_ROWS" ? graph.tensors[node.sources[0]] : result).elements();
    const uint64_t block = graph.tensors[graph.storage(node.result).owner].bytes();
    most = std::max(most, 2 * (block + written * kernels::block_bytes(result.type)));
  }
  return most;
}

}  // namespace

// Containers and Slurm jobs have such a limit.
uint64_t control_group_bytes(const std::filesystem::path& root) {
  constexpr std::string_view kFirstVersion = ":memory:";
  const std::filesystem::path mount = root / "sys/fs/cgroup";
  uint64_t least = kUnlimited;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (line.starts_with("0::/")) {
      least = std::min(least, least_limit(mount, line.substr(3), "memory.max"));
    } else if (const size_t at = line.find(kFirstVersion); at != std::string::npos) {
      least = std::min(least, least_limit(mount / "memory", line.substr(at + kFirstVersion.size()),
                                          "memory.limit_in_bytes"));
    }
  }
  return least;
}

uint64_t available_host_bytes() {
  return std::min({listed_bytes("/proc/meminfo", "MemAvailable:").value_or(kUnlimited), control_group_bytes(),
                   process_limit(RLIMIT_DATA), process_limit(RLIMIT_AS)});
}

uint64_t needed_host_bytes(const Trace& trace, bool validated) {
  return kSimulatorBytes + tensor_bytes(trace.graph) + (validated ? validation_bytes(trace.graph) : 0);
}

void check_mappable(std::string_view name, uint64_t work_bytes, std::string_view way_out) {
  for (const auto& [resource, label, option] :
       {std::tuple(RLIMIT_AS, "VmSize:", 'v'), std::tuple(RLIMIT_DATA, "VmData:", 'd')}) {
    const uint64_t mapped = listed_bytes("/proc/self/status", label).value_or(0);
    const uint64_t needed = mapped + kMappedChipBytes + work_bytes + soc::kDramSlack;
    if (needed <= process_limit(resource)) continue;
    throw std::runtime_error(
        fmt::format("{} needs to map about {:.2f} GB of host memory, and `ulimit -{}` allows {:.2f} GB; "
                    "raise that limit{}",
                    name, needed / 1e9, option, process_limit(resource) / 1e9, way_out));
  }
}

void check_fits(const Trace& trace, uint64_t available_bytes, bool validated) {
  const uint64_t needed = needed_host_bytes(trace, validated);
  const uint64_t on_card = tensor_bytes(trace.graph);
  std::string way_out = trace.layers > 1 ? "; run fewer layers with --layers N" : "";
  if (on_card > soc::kDramBytes) {
    throw std::runtime_error(fmt::format("{} has {:.1f} GB of tensors, and the card holds {:.1f} GB{}",
                                         trace.name, on_card / 1e9, soc::kDramBytes / 1e9, way_out));
  }
  if (const uint64_t copies = needed - kSimulatorBytes - on_card; copies > needed / 4) {
    way_out += fmt::format("; --reference none saves {:.1f} GB", copies / 1e9);
  }
  check_fits(trace.name, needed, available_bytes, way_out);
}

void check_fits(std::string_view name, uint64_t needed, uint64_t available_bytes, std::string_view way_out) {
  check_mappable(name, needed - kSimulatorBytes, way_out);
  if (needed > available_bytes) {
    throw std::runtime_error(
        fmt::format("{} needs about {:.1f} GB of host memory, and {:.1f} GB are available{}", name,
                    needed / 1e9, available_bytes / 1e9, way_out));
  }
}

}  // namespace etsim::workloads
