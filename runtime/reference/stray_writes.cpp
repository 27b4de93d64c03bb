#include "runtime/reference/stray_writes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <set>

#include "kernels/host/threads.hpp"
#include "runtime/os/digest.hpp"

namespace etsim::runtime {
namespace {

constexpr size_t kSmallBlockBytes = size_t{64} << 10;
constexpr size_t kSmallBlocksPerLaunch = 32;

size_t checksum(std::span<const std::byte> bytes) {
  constexpr size_t kPieceBytes = size_t{256} << 10;
  std::atomic<size_t> sum = 0;
  kernels::host::share((bytes.size() + kPieceBytes - 1) / kPieceBytes, 1, [&](int64_t first, int64_t end) {
    for (int64_t piece = first; piece < end; ++piece) {
      const std::span<const std::byte> rest = bytes.subspan(piece * kPieceBytes);
      sum += (2 * piece + 1) * digest_of(rest.first(std::min(rest.size(), kPieceBytes))).front();
    }
  });
  return sum;
}

}  // namespace

StrayWrites::StrayWrites(const Graph& graph, const TensorMemory& memory) : graph_(graph), memory_(memory) {
  for (TensorId id = 0; id < graph.tensors.size(); ++id) {
    if (graph.tensors[id].view_of) continue;
    checksums_[id] = checksum(memory.block(id));
    if (memory.block(id).size() <= kSmallBlockBytes) small_blocks_.push_back(id);
  }
}

void StrayWrites::accept(TensorId owner) { checksums_[owner] = checksum(memory_.block(owner)); }

std::string StrayWrites::find(Workspace& before, std::span<const WrittenRows> outputs,
                              std::span<const TensorId> inputs, bool is_last_launch) {
  const auto earlier_or_this = [&](TensorId owner) {
    return fmt::format("this launch or an earlier one wrote to '{}', or just beside it",
                       graph_.tensors[owner].name);
  };
  for (const auto& [owner, copy] : before.copies()) {
    if (checksum(copy) != checksums_[owner]) return earlier_or_this(owner);
  }
  // With the outputs laid over them, the copies must equal the device's blocks.
  for (const WrittenRows& output : outputs) {
    output.unpack(output.pack(memory_.on_host(output.tensor)), before.tensor(output.tensor));
  }
  for (const auto& [owner, allowed] : before.copies()) {
    const std::span<const std::byte> block = memory_.block(owner);
    if (std::memcmp(allowed.data(), block.data(), block.size()) != 0) {
      const auto [was, now] = std::ranges::mismatch(allowed, block);
      return fmt::format("byte {} of '{}' is outside the output, but changed from {:#04x} to {:#04x}",
                         was - allowed.begin() - static_cast<ptrdiff_t>(TensorMemory::kGuardBytes),
                         graph_.tensors[owner].name, std::to_integer<int>(*was), std::to_integer<int>(*now));
    }
    checksums_[owner] = checksum(allowed);
  }

  std::set<TensorId> due;
  for (const TensorId input : inputs) due.insert(graph_.storage(input).owner);
  for (size_t turn = 0; turn < std::min(kSmallBlocksPerLaunch, small_blocks_.size()); ++turn) {
    due.insert(small_blocks_[next_small_block_++ % small_blocks_.size()]);
  }
  if (is_last_launch) {
    for (const auto& [owner, sum] : checksums_) due.insert(owner);
  }
  for (const TensorId owner : due) {
    if (!before.copies().contains(owner) && checksum(memory_.block(owner)) != checksums_[owner]) {
      return earlier_or_this(owner);
    }
  }
  return {};
}

}  // namespace etsim::runtime
