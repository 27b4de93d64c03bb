#include "runtime/launch/work.hpp"

#include <algorithm>
#include <boost/icl/interval_map.hpp>
#include <boost/icl/interval_set.hpp>
#include <boost/range/adaptor/reversed.hpp>
#include <cstring>

namespace etsim::runtime {
namespace {

using Role = Operand::Role;

auto interval_of(soc::AddressRange range) {
  return boost::icl::interval<uint64_t>::right_open(range.begin, range.end);
}

}  // namespace

bool Operand::is_sound() const {
  constexpr uint64_t kMost = soc::kDramBytes;
  if (block_bytes == 0 || block_elements == 0 || ne[0] % block_elements != 0 ||
      address > soc::kDramBase + kMost)
    return false;
  uint64_t elements = 1;
  for (size_t i = 0; i < ne.size(); ++i) {
    const uint64_t count = std::max<int64_t>(ne[i], 1);
    if (ne[i] < 0 || count > 8 * kMost / elements || nb[i] > 256 * kMost / count) return false;
    elements *= count;
  }
  return role == Role::source || static_cast<uint64_t>(ne[1] * ne[2] * ne[3]) * row_bytes() <= range().size();
}

soc::AddressRange Operand::range() const {
  if (std::ranges::count(ne, 0) != 0) return {address, address};
  uint64_t end = address + (ne[0] / block_elements - 1) * nb[0] + block_bytes;
  for (size_t i = 1; i < ne.size(); ++i) end += (ne[i] - 1) * nb[i];
  return {address, end};
}

uint64_t Operand::address_of(uint64_t packed_byte) const {
  const uint64_t row = packed_byte / row_bytes();
  const uint64_t byte = packed_byte % row_bytes();
  return address + byte / block_bytes * nb[0] + byte % block_bytes + row % ne[1] * nb[1] +
         row / ne[1] % ne[2] * nb[2] + row / ne[1] / ne[2] * nb[3];
}

std::vector<std::byte> Operand::packed(Device& device) const {
  const std::span<const std::byte> memory = device.bytes(address, range().size());
  const uint64_t piece = nb[0] == block_bytes ? row_bytes() : block_bytes;
  std::vector<std::byte> dense(ne[1] * ne[2] * ne[3] * row_bytes());
  for (uint64_t row = 0, done = 0; done < dense.size(); ++row) {
    uint64_t at = row % ne[1] * nb[1] + row / ne[1] % ne[2] * nb[2] + row / ne[1] / ne[2] * nb[3];
    for (const uint64_t end = done + row_bytes(); done < end; done += piece, at += nb[0])
      std::memcpy(&dense[done], &memory[at], piece);
  }
  return dense;
}

std::vector<std::reference_wrapper<const Operand>> operands_of(const Work& work) {
  std::vector<std::reference_wrapper<const Operand>> all;
  for (const WorkStep& step : work) all.insert(all.end(), step.begin(), step.end());
  return all;
}

std::vector<const Operand*> lasting_results(const Work& work) {
  std::vector<const Operand*> lasting;
  boost::icl::interval_set<uint64_t> written_later;
  for (const WorkStep& step : boost::adaptors::reverse(work)) {
    if (step.empty()) break;
    for (const Operand& operand : boost::adaptors::reverse(step)) {
      if (operand.role == Role::result && !intersects(written_later, interval_of(operand.range())))
        lasting.push_back(&operand);
    }
    for (const Operand& operand : step) {
      if (operand.role != Role::source) written_later += interval_of(operand.range());
    }
  }
  std::ranges::reverse(lasting);
  return lasting;
}

std::vector<std::string> node_names(const Work& work) {
  std::vector<std::string> names;
  for (const Operand& operand : operands_of(work)) {
    if (operand.role != Role::source && !operand.name.empty()) names.push_back(operand.name);
  }
  return names;
}

std::vector<PlacedTensor> placed_operands(const Work& work, const Device& device) {
  std::vector<PlacedTensor> all;
  std::vector<PlacedTensor> named;
  for (const WorkStep& step : work) {
    for (const Operand& operand : step) {
      const auto block = device.block_around(operand.address, 1);
      if (operand.role == Role::fused || !block) continue;
      const auto is_overwritten = [&](const Operand& other) {
        return other.role == Role::source && overlap(other.range(), operand.range());
      };
      all.push_back({"", *block, true});
      named.push_back({operand.name, operand.range(), true,
                       operand.role == Role::result && std::ranges::any_of(step, is_overwritten)});
    }
  }
  all.insert(all.end(), named.begin(), named.end());
  boost::icl::interval_map<uint64_t, size_t> latest;  // counted from 1
  for (size_t i = 0; i < all.size(); ++i) latest.set({interval_of(all[i].range), i + 1});
  std::vector<PlacedTensor> placed;
  for (const auto& [part, number] : latest)
    placed.emplace_back(all[number - 1]).range = {part.lower(), part.upper()};
  return placed;
}

}  // namespace etsim::runtime
