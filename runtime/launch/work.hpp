// What a launch computes: its tensors, at their addresses on the card. Unlike a graph's, they may be of types
// and operations that etsim does not know.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "runtime/launch/launch_watcher.hpp"

namespace etsim::runtime {

struct Operand {
  enum class Role : uint8_t {
    source,
    fused,  // computed on the way, and not known to reach memory
    result
  };

  std::string name;
  std::string type;
  uint32_t block_bytes = 1;
  uint32_t block_elements = 1;
  std::array<int64_t, 4> ne{};
  std::array<uint64_t, 4> nb{};
  uint64_t address = 0;  // 0 for a fused one whose place is not known
  Role role = Role::source;
  std::string op = {};
  std::string identity = {};  // names recur in a graph; this tells its nodes apart, however they are fused
  std::array<int32_t, 16> parameters{};
  std::vector<size_t> sources = {};  // earlier ones of its step, if all are known
  bool from_host = false;  // a source that the host has copied in since a launch last used that memory

  // Its size fits the card, and no element of a result lies over another. All else takes that for granted.
  bool is_sound() const;
  uint64_t row_bytes() const { return ne[0] / block_elements * block_bytes; }
  soc::AddressRange range() const;  // from its first byte to its last
  uint64_t address_of(uint64_t packed_byte) const;
  // Its rows side by side, as the card's memory has them now.
  std::vector<std::byte> packed(Device& device) const;
};

using WorkStep = std::vector<Operand>;  // what one kernel does
using Work = std::vector<WorkStep>;     // several for an uberkernel, empty where one has no tensors

std::vector<std::reference_wrapper<const Operand>> operands_of(const Work& work);  // of all its steps

inline bool overlap(soc::AddressRange a, soc::AddressRange b) {
  return std::max(a.begin, b.begin) < std::min(a.end, b.end);
}

// The results that no later step of the launch may have overwritten, in order. A step without tensors may
// write anywhere.
std::vector<const Operand*> lasting_results(const Work& work);

// The names of all that it computes. The last names the launch.
std::vector<std::string> node_names(const Work& work);

// Names for the memory of its operands. What they leave of their blocks has none.
std::vector<PlacedTensor> placed_operands(const Work& work, const Device& device);

}  // namespace etsim::runtime
